"""The harness reports what is wrong, and counts only what it has checked."""

import types

import numpy as np
import pytest

from . import __main__ as command
from . import jobs, pool
from .instance import Instance, Source
from .mlx_library import headers
from .run import Run

SOURCE = Source("""
kernel void count(device float* y, uint i [[thread_position_in_grid]]) { y[i] = i; }
kernel void draw(texturecube<float> picture) {}
kernel void jump() { goto end; end:; }
""")
COUNT, DRAW, JUMP = (Instance(SOURCE, name, name) for name in ("count", "draw", "jump"))


def counting(threads, expected):
    def family(run):
        y = run.output(3)
        run.launch(COUNT, y, threads=threads)
        if expected:
            run.check(y, expected, rtol=1e-3)

    return family


@pytest.fixture
def report(monkeypatch, capsys):
    """Runs the command in this process, and gives its status, figures and text."""

    def run(instances, family, templates=None):
        library = types.SimpleNamespace(
            families=lambda: {"family": family},
            templates=lambda: templates or {each.template for each in instances},
        )
        for module in (command, jobs):
            monkeypatch.setattr(module, "library_named", lambda _: library)
            monkeypatch.setattr(module, "instances_of", lambda _: instances)
        monkeypatch.setattr(
            command, "outcomes_of", lambda all, *_: ((j, jobs.perform(j)) for j in all)
        )
        status = command.main(["--library", "mlx", "--device", "cpu"])
        text = capsys.readouterr().out
        names, _, values = (
            [cell.strip() for cell in line.split("|")[3:-1]]
            for line in text.splitlines()
            if line.startswith("|")
        )
        return status, dict(zip(names, map(int, values), strict=True)), text

    return run


def test_a_refused_feature_is_named_and_is_no_failure(report):
    status, figures, text = report([COUNT, DRAW], counting(3, [0, 1, 2]))
    counts = [figures[n] for n in ("Kernels", "Compiled", "Refused", "Verified")]
    assert (status, counts) == (0, [2, 1, 1, 1])
    assert "1 refused for cube textures" in text


def test_any_other_refusal_is_a_failure(report):
    status, figures, _ = report([COUNT, JUMP], counting(3, [0, 1, 2]))
    assert (status, figures["Refused"], figures["Failed"]) == (1, 0, 1)


@pytest.mark.parametrize(("fault", "refused"), [("goto", 1), ("another error", 0)])
def test_a_known_fault_excuses_only_its_own_error(report, fault, refused):
    faulty = Instance(SOURCE, "jump", "jump", fault=fault)
    _, figures, _ = report([COUNT, faulty], counting(3, [0, 1, 2]))
    assert (figures["Refused"], figures["Failed"]) == (refused, 1 - refused)


@pytest.mark.parametrize(
    ("threads", "expected"),
    [(3, [0, 1, 2.01]), (2, [0, 1, 2]), (3, [0, 1, np.inf]), (3, [[0, 1, 2]]), (3, [])],
    ids=["wrong", "unwritten", "infinite", "misshapen", "unchecked"],
)
def test_a_family_that_fails_verifies_nothing(report, threads, expected):
    status, figures, _ = report([COUNT], counting(threads, expected))
    assert (status, figures["Families failed"], figures["Verified"]) == (1, 1, 0)


def test_a_template_needs_an_instance(report):
    status, _, text = report([COUNT], counting(3, [0, 1, 2]), {"count", "new"})
    assert status == 1
    assert "'new' has no instance" in text


def test_integers_are_compared_in_full():
    with pytest.raises(AssertionError):
        Run("family", "cpu").check(np.int64([2**60 + 1]), np.int64([2**60]))


def test_a_worker_that_dies_is_a_failure():
    worker = pool.Worker(60)
    worker.start()
    worker.process.kill()
    outcome = worker.perform(jobs.Job("mlx", "cpu", "sort"))
    assert outcome.error == "The process ended with -9."
    assert worker.process is None


def test_a_job_that_takes_too_long_is_a_failure():
    worker = pool.Worker(0)
    outcome = worker.perform(jobs.Job("mlx", "cpu", "sort"))
    assert outcome.error == "No result in 0 s."
    assert worker.process is None


def test_every_form_of_kernel_is_found_in_headers(tmp_path, monkeypatch):
    folder = tmp_path / headers.KERNELS
    (folder / "../jit").resolve().mkdir(parents=True)
    folder.mkdir()
    (folder / headers.JIT_HEADER).write_text("[[kernel]] void gather{0}();")
    (folder / "a.h").write_text("""
        // kernel void comment();
        kernel void plain() {}
        template <int N> [[kernel, max_total_threads_per_threadgroup(N * 32)]] void
        twice() {}
        template <class T> [[kernel]] [[max_total_threads_per_threadgroup(32)]]
        void twice() {}
    """)
    monkeypatch.setenv("MLX_INCLUDE_DIR", str(tmp_path))
    found = {"a.h:plain", "a.h:twice", "a.h:twice#2", f"{headers.JIT_HEADER}:gather"}
    assert headers.templates() == found

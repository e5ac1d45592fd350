import os
import resource
import subprocess

import ml_dtypes
import numpy as np
import pytest

KERNELS = ["saxpy", "typed", "reverse", "poke", "untouched"]


def test_help_and_version(metalloid):
    assert metalloid("--version").startswith("metalloid 0.")
    for command in ("run", "plan", "list", "translate", "devices"):
        assert command in metalloid("--help")
        assert (
            f"metalloid {command}" in metalloid(command, "--help").split("Example")[1]
        )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Usage"),
        ("walk", "walk"),
        ("run --threads 1", "required"),
        ("run k.metal", "exactly one of"),
        ("run k.metal --threads 1 --groups 1", "exactly one of"),
        ("run k.metal --groups 1 --group-size auto", "needs their size"),
        ("run k.metal --threads 1,2,3,4", "one to three"),
        ("run k.metal --threads 1,000,000", "takes no commas"),
        ("run k.metal --threads 1 --out y=y.npy:1,024", "takes no commas"),
        ("run k.metal --threads=-1", "whole number"),
        ("run k.metal --threads 18446744073709551616", "whole number"),
        ("run k.metal --threads 1 --threads 2", "--threads"),
        ("run k.metal --threads 1 --set a", "NAME=VALUE"),
        ("run k.metal --threads 1 --set a=1.5x", "'1.5x' is not a number"),
        ("run k.metal --threads 1 --out y=y.npy:2x3", "'2x3'"),
        ("plan k.metal --threads 1 --math quick", "safe, relaxed, fast"),
        ("translate k.metal --target hip", "cpu, cuda, metal"),
    ],
)
def test_wrong_usage(metalloid, line, words):
    assert words in metalloid(*line.split(), status=2)


def test_devices(metalloid):
    assert metalloid.json("devices")["devices"][-1]["name"] == "cpu"
    assert metalloid("devices").splitlines()[-1].startswith("cpu ")


def test_list_and_translate(metalloid, kernels):
    assert metalloid("list", kernels).split() == KERNELS
    assert metalloid.json("list", kernels) == {"kernels": KERNELS}
    saxpy = ("translate", kernels, "--kernel", "saxpy", "--target")
    assert ".entry" in metalloid(*saxpy, "cuda")
    assert metalloid.json(*saxpy, "cpu")["source"] == metalloid(*saxpy, "cpu")
    assert "5 kernels" in metalloid("translate", kernels, "--target", "cpu", status=1)
    assert "no.metal" in metalloid("list", "no.metal", status=1)


def test_plan_needs_no_arrays(metalloid, kernels):
    plan = ("plan", kernels, "--kernel", "reverse", "--threadgroup-memory", 1024)
    sliced = (*plan, "--groups", 10, "--group-size", 64, "--max-threads-per-axis", 256)
    assert metalloid.json(*sliced, "--out", "y=no/y.npy:640")["plan"] == {
        "threads": [640, 1, 1],
        "groups": [10, 1, 1],
        "group_size": [64, 1, 1],
        "total_threads": 640,
        "slices": 3,
    }
    assert "640" in metalloid(*sliced)
    assert "which take turns at barriers" in metalloid(*sliced)
    assert "which take turns at barriers" in metalloid.json(*sliced)["method"]

    error = metalloid.json(*sliced, "--max-group-size", 32, status=1)["error"]
    assert (error["type"], error["value"], error["limit"]) == ("LaunchError", 64, 32)

    few = (*plan, "--threads", 24, "--group-size", 256)
    assert "24 groups" in metalloid(*few, status=1)
    assert metalloid.json(*few, "--partial-group")["plan"]["total_threads"] == 24

    assert "group size" in metalloid(*plan, "--threads", 4096, status=1)
    assert metalloid.json(*plan, "--threads", 4096, "--group-size", "auto")["plan"]


def test_run_updates_a_file_in_place(metalloid, kernels, tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 30, 50)).astype("f4")
    real = tmp_path / "y: 'ü'.npy"
    np.save(tmp_path / "x.npy", x)
    np.save(real, y)
    real.chmod(0o640)
    (tmp_path / "link.npy").symlink_to(real)
    report = metalloid.json(
        *("run", "--in", "x=x.npy", kernels, "--kernel", "saxpy", "--threads", x.size),
        *("--inout", "y=link.npy", "--set", "2=-2.5", "--device", "cpu"),
    )
    np.testing.assert_allclose(np.load(real), y - 2.5 * x.astype("f8"), atol=1e-5)
    assert real.stat().st_mode & 0o777 == 0o640
    assert report["outputs"] == [
        {"name": "y", "path": "link.npy", "dtype": "float32", "shape": [30, 50]}
    ]


@pytest.mark.parametrize(
    ("option", "a", "is_lost"),
    [("--in", 2, True), ("--in", 0, False), ("--inout", 2, False)],
)
def test_run_warns_of_a_change_that_it_does_not_save(
    metalloid, kernels, tmp_path, option, a, is_lost
):
    np.save(tmp_path / "y.npy", np.ones(4, "f4"))
    run = [metalloid.path, "run", kernels, "--kernel", "saxpy", "--threads", "4"]
    run += [option, "y=y.npy", "--in", "x=y.npy", "--set", f"a={a}", "--device", "cpu"]
    done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ("[--in y] Warning" in done.stderr) == ("--inout" in done.stderr) == is_lost
    assert (np.load(tmp_path / "y.npy") == (1 if is_lost else 1 + a)).all()


def test_check_takes_an_output_by_index(metalloid, kernels):
    check = ("check", kernels, "--kernel", "poke", "--threads", 1, "--set", "index=1")
    (finding,) = metalloid.json(*check, "--out", "0=y.npy:4", status=1)["findings"]
    assert (finding["buffer"], finding["ranges"]) == ("y", [[2, 3]])


def test_run_takes_types_from_the_parameters(metalloid, kernels, tmp_path):
    fields = [("mass", "f4"), ("kind", "u1")]
    particles = np.array([(1.5, 1), (-4, 2)], np.dtype(fields, align=True))
    np.save(tmp_path / "p.npy", particles)
    np.save(tmp_path / "s.npy", np.array([2, 0.25], ml_dtypes.bfloat16))
    run = (
        *("run", kernels, "--kernel", "typed", "--threads", 2, "--set", "range=-3,4"),
        *("--in", "particles=p.npy", "--in", "scales=s.npy", "--out", "width=w.npy"),
        *("--out", "copies=c.npy:2", "--out", "scaled=o.npy:1,2"),
    )
    assert "Saved scaled to o.npy: bfloat16 (1, 2)" in metalloid(*run)
    assert (np.load(tmp_path / "c.npy").view(particles.dtype) == particles).all()
    assert np.load(tmp_path / "o.npy").view(ml_dtypes.bfloat16).tolist() == [[3, -1]]
    assert np.load(tmp_path / "w.npy").tolist() == 7

    np.save(tmp_path / "p.npy", particles.astype(fields))
    assert "records of 5 bytes" in metalloid(*run, status=1)


def test_run_with_threadgroup_memory_in_slices(metalloid, kernels, tmp_path):
    assert "3 dispatches" in metalloid(
        *("run", kernels, "--kernel", "reverse", "--groups", 5, "--group-size", 8),
        *("--threadgroup-memory", "0=32", "--max-threads-per-axis", 16),
        *("--out", "y=y.npy:5,8"),
    )
    expected = np.arange(40, dtype="u4").reshape(5, 8)[:, ::-1]
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), expected, strict=True)


def test_run_with_includes_defines_and_constants(metalloid, tmp_path):
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b" / "base.h").write_text("#define BASE 100")
    (tmp_path / "k.metal").write_text(
        "#include <base.h>\nconstant int extra [[function_constant(3)]];\n"
        "kernel void k(device int& y) { y = BASE + TENS * ONE + extra; }",
        encoding="utf-16",
    )
    run = ("run", "k.metal", "--threads", 1, "--out", "y=y.npy", "--math", "fast")
    assert "k.metal:1: error" in metalloid(*run, status=1)
    metalloid(*run, "-I", "a b", "-DTENS=20", "-D", "ONE", "--constant", "extra=3")
    assert np.load(tmp_path / "y.npy") == 123


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 22, 1 << 22))


UNTOUCHED = "untouched " + " ".join(f"--out {n}={n}.npy:1" for n in range(2, 20))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("poke --out y=old.npy:4 --set index=4", "would write index 4 of 'y'"),
        (
            "poke --unchecked --out y=old.npy:4 --set index=0x100000000000000",
            "'poke' crashed",
        ),
        ("poke --out y=old.npy:4", "Nothing is given for 'constant ulong"),
        ("poke --out y=old.npy:4 --set count=1", "no such parameter"),
        ("poke --out y=old.npy:4 --set index=1 --set 1=1", "more than once"),
        ("poke --out y=old.npy --set index=1", "needs a shape"),
        ("poke --out y=old.npy:4 --out index=i.npy", "cannot write"),
        ("poke --inout y=old.npy --set index=1", "float64"),
        ("poke --out y=old.npy:4 --set index=-1", "-1"),
        (UNTOUCHED + " --out a=old.npy:1 --out b=no/b.npy:1", "no/b.npy"),
        (UNTOUCHED + " --out a=old.npy:1 --out b=.:1", "directory"),
        (UNTOUCHED + " --out a=old.npy:1 --out b=./old.npy:1", "Two buffers"),
        (UNTOUCHED + " --out a=old.npy:1 --out b=b.npy:5000000", "too large"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_failed_run_leaves_files_whole(metalloid, kernels, tmp_path, line, words):
    np.save(tmp_path / "old.npy", np.arange(4.0))
    before = (tmp_path / "old.npy").read_bytes()
    run = ("run", kernels, "--threads", 1, "--kernel", *line.split())
    assert words in metalloid(*run, status=1, preexec_fn=limit_file_size)
    assert os.listdir(tmp_path) == ["old.npy"]
    assert (tmp_path / "old.npy").read_bytes() == before


def test_a_pipe_is_written_and_not_replaced(metalloid, kernels, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    metalloid(
        *("run", kernels, "--kernel", "poke", "--threads", 1),
        *("--out", "y=pipe:3", "--set", "index=2"),
    )
    with open(reader, "rb") as pipe:
        assert pipe.read().endswith(np.array([7, 0, 7], "u4").tobytes())
    assert (tmp_path / "pipe").is_fifo()

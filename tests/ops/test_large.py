"""Every row against float64, at sizes where 32-bit arithmetic fails."""

import importlib

import metalloid as ml
import pytest

torch = pytest.importorskip("torch", reason="The float64 reference needs PyTorch.")

SIZES = [
    (2**24 + 1, 4, "float32"),
    (2**27 - 1, 4, "float16"),
    (2**27, 2, "float32"),
    (2**27 + 1000, 4, "bfloat16"),
    (402_653_184, 3, "float16"),
    (2**31 + 1000, 2, "bfloat16"),
    (2**20 + 1, 4096, "float16"),
    (1, 2**31 + 1, "float32"),
]


@pytest.fixture
def reference(pytestconfig, monkeypatch):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "bench")
    return importlib.import_module("ops_reference")


def assert_all_right(reference, problem):
    errors = {}
    for name in reference.INPUTS:
        errors[name] = reference.worst_errors(problem, name)
        torch.cuda.empty_cache()
    print({name: [round(e, 3) for e in each] for name, each in errors.items()})
    assert not {n: each for n, each in errors.items() if not all(e <= 1 for e in each)}


@pytest.mark.parametrize(("rows", "columns", "dtype"), SIZES)
def test_every_operation(large_gpu, reference, rows, columns, dtype):
    problem = reference.Problem(rows, columns, getattr(torch, dtype), "cuda")
    assert_all_right(reference, problem)


def test_sum_of_2_to_the_29_columns(large_gpu, reference):
    problem = reference.Problem(32, 2**29, torch.bfloat16, "cuda")
    assert reference.worst_errors(problem, "column_sum")[0] <= 1

    out = torch.full((2**29,), torch.nan, device="cuda")
    ml.ops.sum(torch.ones(1, device="cuda").expand(32, 2**29), 0, out=out)
    assert (out == 32).all()


@pytest.mark.parametrize("columns", [2**31 - 1, 2**31, 2**31 + 1])
def test_logsumexp_of_a_row_of_zeros(large_gpu, columns):
    x = torch.zeros(columns, device="cuda")
    assert ml.ops.logsumexp(x).item() == pytest.approx(21.48756, abs=1e-5)


@pytest.mark.slow
def test_the_check_passes_right_results_only(reference, monkeypatch):
    monkeypatch.setattr(reference, "CHUNK", 64)
    problem = reference.Problem(3, 100, torch.float32, "cpu")
    assert_all_right(reference, problem)

    right = problem.run

    def wrong_at_the_end(name, out):
        right(name, out=out)
        out.view(-1)[-1] *= 1.001

    monkeypatch.setattr(problem, "run", wrong_at_the_end)
    for name in ("softmax", "column_sum", "cross_entropy"):
        assert reference.worst_errors(problem, name)[0] > 1

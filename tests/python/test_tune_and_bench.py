import numpy as np
import pytest

SOURCE = """
kernel void twice(device float* y, device const float* x,
                  uint i [[thread_position_in_grid]]) {
  y[i] = 2 * x[i];
}

// Gives the same at every size, and is far quicker in groups of 96.
kernel void picky(device uint* y, constant uint& zero,
                  uint i [[thread_position_in_grid]],
                  uint size [[dispatch_threads_per_threadgroup]]) {
  uint value = i;
  for (uint step = 0; step < (size == 96 ? 0 : 3000); ++step) {
    value = value * value + step;
  }
  y[i] = i + zero * value;
}
"""


@pytest.fixture
def kernels(ml, tmp_path, monkeypatch):
    monkeypatch.setenv("METALLOID_CACHE_DIR", str(tmp_path / "cache"))
    return ml.compile(SOURCE, "cpu")


def test_bench_verifies_and_leaves_the_arrays_alone(ml, kernels, arrays, random):
    values = random(1000)
    x, y = arrays.put(values), arrays.put(values)
    twice = kernels["twice"]
    expected = {"y": arrays.put(2 * values)}
    result = twice.bench(y, x, threads=1000, outputs=["y"], reference=expected)
    assert result.threads_run == 1000 and result.bytes_moved == 8000
    assert 0 < result.min_seconds <= result.median_seconds
    assert result.buffers[0].matches_reference and "copy rate" in repr(result)
    with pytest.raises(ml.CheckError, match="976 of the 1,000 elements"):
        twice.bench(y, x, threads=24, outputs="y")
    with pytest.raises(ml.CheckError, match="differs from its reference"):
        twice.bench(y, x, threads=1000, reference={0: 2.1 * values.astype(float)})
    twice.bench(y, x, threads=1000, reference={"y": 2.1 * values}, rtol=0.1, seconds=0)
    assert twice.tune(y, x, threads=1000, progress=False).seconds > 0
    np.testing.assert_array_equal(arrays.get(y), values)


def test_check_takes_outputs_as_bench_does(kernels, random):
    for outputs in ("y", [0], {"0"}):
        report = kernels["twice"].check(
            random(8), random(8), threads=5, outputs=outputs
        )
        assert [(f.buffer, f.ranges) for f in report.findings] == [("y", [(5, 7)])]


@pytest.mark.parametrize(
    "keyword",
    [
        {"outputs": 1.5},
        {"outputs": ["x"]},
        {"outputs": [np.zeros(1)]},
        {"reference": [1]},
        {"reference": {"y": "text"}},
        {"rtol": "small"},
        {"atol": -1},
        {"seconds": float("nan")},
    ],
    ids=repr,
)
def test_bench_refuses_a_wrong_keyword(ml, kernels, random, keyword):
    with pytest.raises(ml.ArgumentError, match=r"^\[bench\]"):
        kernels["twice"].bench(random(8), random(8), threads=8, **keyword)


def test_later_launches_and_processes_use_the_tuned_size(ml, kernels, python, capsys):
    picky, y = kernels["picky"], np.zeros(200, np.uint32)
    grid = {"threads": 200, "group_size": "auto"}
    assert picky.plan(**grid).group_size == (200, 1, 1)
    with pytest.raises(ml.LaunchError, match="auto"):
        picky.tune(y, 0, threads=200, group_size=32)
    result = picky.tune(y, 0, outputs=["y"], **grid)
    assert result.group_size == picky.plan(**grid).group_size == (96, 1, 1)
    assert capsys.readouterr().err.count("\n") == len(result.candidates)
    assert not y.any()
    again = f"metalloid.compile({SOURCE!r})['picky'].plan(**{grid}).group_size"
    assert python("-c", f"import metalloid; print({again})") == "(96, 1, 1)\n"


def test_an_error_in_progress_stops_tuning(kernels, random, tmp_path):
    def stop(candidate, done, total):
        assert candidate.seconds > 0 and total > 2
        if done == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        kernels["twice"].tune(random(999), random(999), threads=999, progress=stop)
    assert not (tmp_path / "cache" / "tuning").exists()

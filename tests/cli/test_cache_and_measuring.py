import numpy as np
import pytest

TWICE = """
kernel void twice(device float* y, device const float* x,
                  uint i [[thread_position_in_grid]]) {
  y[i] = 2 * x[i];
}
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("METALLOID_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def twice(tmp_path):
    """The arguments of a launch, but for its grid."""
    x = np.random.default_rng(1).standard_normal(6144).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "right.npy", 2 * x.astype(np.float64))
    (tmp_path / "twice.metal").write_text(TWICE)
    return ["twice.metal", "--in", "x=x.npy", "--out", "y=y.npy:6144"]


def test_bench_times_only_a_launch_that_does_the_work(metalloid, twice, tmp_path):
    whole = ["bench", *twice, "--threads", 6144, "--seconds", 0]
    result = metalloid.json(*whole, "--reference", "y=right.npy")
    assert result["threads_run"] == 6144 and result["bytes_moved"] == 8 * 6144
    assert result["median_seconds"] > 0 and result["copy_bytes_per_second"] > 0
    assert result["buffers"][0]["matches_reference"]
    text = metalloid(*whole)
    for word in ("6,144 run", "no reference", "median", "spread", "copy rate"):
        assert word in text
    error = metalloid.json("bench", *twice, "--threads", 24, status=1)["error"]
    assert (error["type"], error["value"], error["limit"]) == ("CheckError", 24, 6144)
    assert "differs" in metalloid(*whole, "--reference", "y=x.npy", status=1)
    assert "--rtol" in metalloid(*whole, "--rtol", "nan", status=2)
    assert not (tmp_path / "y.npy").exists()


def test_a_tuned_size_is_used_and_outlives_cache_clear(metalloid, twice, cache):
    launch = [*twice, "--threads", 6144]
    result = metalloid.json("tune", *launch)
    fastest = {tuple(each["group_size"]): each for each in result["candidates"]}
    assert fastest[tuple(result["group_size"])]["seconds"] == result["seconds"]

    # Timing picks any size on the CPU, so one that is not automatic is put in.
    (stored,) = cache.glob("tuning/*.json")
    winner = f'"group_size":[{result["group_size"][0]},'
    stored.write_text(stored.read_text().replace(winner, '"group_size":[77,'))
    assert metalloid.json("cache", "clear")["removed_entries"] == 1
    info = metalloid.json("cache", "info")
    assert (info["entries"], info["tuning_results"], info["problem"]) == (0, 1, None)
    assert metalloid.json("run", *launch)["plan"]["group_size"] == [77, 1, 1]
    stored.write_text(stored.read_text().replace("[77,", "[2048,"))
    assert metalloid.json("run", *launch)["plan"]["group_size"] == [256, 1, 1]


def test_cache_verify_finds_and_drops_damage(metalloid, twice, cache):
    metalloid("plan", *twice, "--threads", 1)
    assert "1 sound, 0 damaged" in metalloid("cache", "verify")
    (entry,) = cache.glob("*/*.kernel")
    entry.write_bytes(entry.read_bytes()[:200])
    assert metalloid.json("cache", "verify", status=1)["damaged"] == [str(entry)]
    assert "0 sound, 0 damaged" in metalloid("cache", "verify")
    assert "info" in metalloid("cache", "empty", status=2)


def test_doctor_tests_the_compiler_whatever_is_cached(metalloid, cache, monkeypatch):
    monkeypatch.setenv("HOME", str(cache.parent))
    text = metalloid("doctor")
    assert "cpu: works" in text and "self-test" in text and "\ncuda" in text
    assert "~/cache" in text and str(cache.parent) not in text
    assert not list(cache.glob("*/*.kernel"))
    assert "metalloid-compiler" in text

"""Another device's limits, applied here."""

import json
from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

from .harness import assert_clean, fresh

SOURCE = """
kernel void too_much(device float* y [[buffer(31)]]) {
  threadgroup float s[8193];
  s[0] = float(double(1));
  y[0] = s[0];
}
kernel void sized(device float* y, threadgroup float* s [[threadgroup(0)]],
                  uint i [[thread_position_in_grid]]) {
  y[i] = 1;
}"""


def kernel_on(name, **options):
    return ml.compile(SOURCE, device=ml.Device("cpu", **options))[name]


def write(folder, profile):
    path = folder / "mine.json"
    path.write_text(profile if isinstance(profile, str) else json.dumps(profile))
    return path


def test_each_figure_has_a_source():
    assert ml.profiles() == [
        "amd-gfx1151",
        "apple-m1-max",
        "apple-m3-max",
        "nvidia-h100",
    ]
    for name in ml.profiles():
        path = Path(__file__).parents[2] / "profiles" / f"{name}.json"
        assert all(f["source"] for f in json.loads(path.read_text())["limits"].values())


@pytest.mark.parametrize(
    ("profile", "limit"),
    [
        ("apple-m1-max", 32768),
        ("apple-m3-max", 32768),
        ("nvidia-h100", 232448),
        ("amd-gfx1151", 65536),
    ],
)
def test_threadgroup_memory(profile, limit):
    kernel, y = kernel_on("sized", profile=profile), fresh(1)
    grid = {"threads": 1, "group_size": 1}
    kernel(y, **grid, threadgroup_memory={0: limit})
    assert y[0] == 1
    for call in (kernel, kernel.check):
        with pytest.raises(ml.LaunchError, match=profile) as caught:
            call(y, **grid, threadgroup_memory={0: limit + 16})
        assert (caught.value.value, caught.value.limit) == (limit + 16, limit)


def test_a_mac_is_warned_of_unless_a_profile_is_given():
    grid = {"threads": 1, "group_size": 1}
    report = kernel_on("too_much").check(fresh(1), **grid)
    assert report.ok and {f.kind for f in report.findings} == {"limit"}
    for words in ("32,772 bytes", "32 buffer slots", "double"):
        assert words in str(report)
    assert_clean(kernel_on("too_much", profile="nvidia-h100").check(fresh(1), **grid))


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"max_buffers": 31}, "32 buffer slots"),
        ({"has_double": False}, "uses double"),
        ({"max_static_threadgroup_memory_bytes": {"value": 32768}}, "32,772"),
    ],
)
def test_a_users_own_limits(tmp_path, limits, words):
    kernel = kernel_on("too_much", profile=write(tmp_path, {"limits": limits}))
    with pytest.raises(ml.LaunchError, match=words):
        kernel.plan(threads=1, group_size=1)


def test_a_pipelines_own_limit_can_be_told(tmp_path, monkeypatch):
    profile = {
        "extends": "apple-m1-max",
        "limits": {"max_group_size": 896, "max_threads_per_axis": 4096},
    }
    monkeypatch.setenv("METALLOID_PROFILE", str(write(tmp_path, profile)))
    kernel, y = kernel_on("sized"), fresh(10_000)
    assert kernel.max_group_size == 896
    assert kernel.device.max_threadgroup_memory_bytes == 32768
    grid = {"threads": y.size, "group_size": 896, "threadgroup_memory": {0: 16}}
    assert kernel.plan(**grid).slices == 3
    kernel(y, **grid)
    np.testing.assert_array_equal(y, 1)
    assert kernel_on("sized", profile="apple-m1-max").max_group_size == 1024


@pytest.mark.parametrize(
    "profile",
    [
        "{",
        [],
        {"limits": 3},
        {"limits": {}, "limit": {}},
        {"limits": {}, "extends": "mine"},
        {"limits": {"max_threads": 1}},
        {"limits": {"max_group_size": 0}},
        {"limits": {"max_group_size": -1}},
        {"limits": {"max_group_size": 1.5}},
        {"limits": {"max_groups_per_axis": [1, 2]}},
        {"limits": {"has_double": 0}},
    ],
)
def test_bad_files(tmp_path, profile):
    with pytest.raises(ml.ArgumentError, match=r"^\[profile\]"):
        ml.Device("cpu", profile=write(tmp_path, profile))


def test_unknown_names(tmp_path):
    with pytest.raises(ml.ArgumentError, match="apple-m1-max"):
        ml.Device("cpu", profile="apple")
    with pytest.raises(ml.ArgumentError, match="No such file"):
        ml.Device("cpu", profile=tmp_path / "none.json")

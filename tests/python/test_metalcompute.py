"""The drop-ins for py-metal-compute and its fork."""

import importlib
import sys
from array import array

import numpy as np
import pytest

SOURCE = """
#include <metal_stdlib>
using namespace metal;

kernel void add(const device float* x [[buffer(0)]], device float* y [[buffer(1)]],
                uint i [[thread_position_in_grid]]) { y[i] += x[i]; }

kernel void describe(device uint* y [[buffer(1)]], uint i [[thread_position_in_grid]],
                     uint grid [[threads_per_grid]],
                     uint group [[threads_per_threadgroup]]) {
  if (i == grid - 1) { y[0] = grid; y[1] = group; y[2] = __FAST_MATH__; }
}

kernel void wild(device uint* y, uint i [[thread_position_in_grid]]) {
  y[i + 100000] = 1;
}
"""


@pytest.fixture(params=["cpu", "as_on_a_gpu", "cuda"])
def modules(request, ml, monkeypatch):
    """Both drop-ins. The second device is the CPU, with a GPU's copies."""
    name = request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"
    monkeypatch.setenv("METALLOID_DEVICE", name)
    ml.metalcompute.install()
    if request.param == "as_on_a_gpu":
        monkeypatch.setattr(ml.metalcompute._buffer, "shares_memory", lambda _: False)
    yield map(importlib.import_module, ["metalcompute", "metalcomputebabel"])
    ml.metalcompute.uninstall()
    assert "metalcompute" not in sys.modules


@pytest.fixture
def mc(modules):
    return next(modules)


@pytest.fixture
def fork(modules):
    return list(modules)[1]


def floats(buffer):
    return np.frombuffer(buffer, np.float32)


def test_a_kernel_that_does_not_test_its_position(mc, random):
    device, x, y = mc.Device(), random(1500), random(1500)
    result = device.buffer(y)
    device.kernel(SOURCE).function("add")(np.int64(1500), array("f", x), result)
    np.testing.assert_array_equal(floats(result), x + y)


@pytest.mark.parametrize(("count", "threads"), [(1, 1024), (1024, 1024), (1025, 2048)])
def test_the_grid_is_whole_groups_and_math_is_fast(mc, count, threads):
    device = mc.Device(0)
    y = device.buffer(12)
    device.kernel(SOURCE).function("describe")(count, b"unused", y)
    assert memoryview(y).cast("I").tolist() == [threads, 1024, 1]


@pytest.mark.parametrize(
    "view_of",
    [
        floats,
        lambda buffer: memoryview(buffer).cast("f"),
        lambda buffer: np.ndarray(2, np.float32, buffer),
    ],
)
def test_a_view_that_is_kept_sees_kernels_and_is_seen(mc, view_of):
    device = mc.Device()
    add, x, y = device.kernel(SOURCE).function("add"), *map(device.buffer, (8, 8))
    given, result = view_of(x), view_of(y)
    for step in (1.0, 2.0, 3.0):
        given[0], result[1] = step, -step
        add(2, x, y)
    assert result.tolist() == [6, -3]


def test_buffers_that_are_not_viewed_are_not_copied(ml, mc, monkeypatch):
    device = mc.Device()
    add, x, y = device.kernel(SOURCE).function("add"), *map(device.buffer, (8, 8))
    floats(x)[:] = 1, 2
    add(2, x, y)
    with monkeypatch.context() as patch:
        for name in ("read_into", "write"):
            patch.setattr(ml._core.Buffer, name, lambda *_: pytest.fail("A copy"))
        add(2, x, y)
    assert floats(y).tolist() == [2, 4]


def test_the_forks_command_buffer_runs_when_it_is_committed(fork):
    device = fork.Device(0)
    device.set_external_gpu(1)
    add = device.kernel(SOURCE).function("add")
    x, y = device.buffer(np.uint64(16)), device.buffer(np.ones(4, np.float32))
    with pytest.raises(fork.error, match="init_command_buffer"):
        add(4, x, y)
    device.init_command_buffer()
    handles = [add(4, x, y), add(4, y, x)]
    x.modify(np.array([5, 6, 7], np.float32), 1, 2)
    assert floats(y).tolist() == [1] * 4
    with pytest.raises(fork.error, match="not been committed"):
        device.wait_command_buffer()
    device.commit_command_buffer()
    device.wait_command_buffer()
    del handles
    device.sync_buffers((x, y))
    y.modify(np.array(9, np.float32), 3, 1)
    assert (floats(x).tolist(), floats(y).tolist()) == ([1, 11, 13, 1], [1, 6, 7, 9])


@pytest.mark.parametrize("element", ["float", "float3"])
def test_a_command_buffer_that_repeats_sees_each_change(ml, fork, element):
    device = fork.Device()
    kernel = device.kernel(SOURCE.replace("float*", f"{element}*"))
    add, again = (kernel.function("add") for _ in range(2))
    x, y, z = (device.buffer(16) for _ in range(3))
    before, seen = ml.launch_count(), floats(z)
    for step in range(1, 7):
        if step == 4:
            y = device.buffer(16)
        x.modify(np.float32(step), 0, 1)
        device.init_command_buffer()
        add(1, x, y)
        again(1, y, z)
        device.commit_command_buffer()
        device.wait_command_buffer()
    assert (floats(y)[0], seen[0]) == (15, 1 + 3 + 6 + 4 + 9 + 15)
    assert ml.launch_count() - before == 12


def test_the_first_interface(mc):
    x, y = array("f", [1, 2]), array("f", [9, 9])
    with pytest.raises(mc.error, match="Not ready"):
        mc.run(x, y, 2)
    mc.init()
    mc.compile(SOURCE, "add")
    mc.run(x, y, 2)
    mc.rerun(2)
    mc.release()
    assert y == x


def test_devices_can_take_the_name_that_a_program_looks_for(ml, mc, monkeypatch):
    (only,) = mc.get_devices()
    assert only.deviceName == ml.Device().description and only[1] > 0
    monkeypatch.setenv("METALLOID_DEVICE_NAME", "Apple M3")
    assert mc.get_devices()[0].deviceName == "Apple M3"


def test_bad_input(mc):
    device = mc.Device()
    kernel, y = device.kernel(SOURCE), device.buffer(8)
    add = kernel.function("add")
    for words, call in [
        ("invalid|no kernel", lambda: device.kernel("invalid_program")),
        ("absent", lambda: kernel.function("absent")),
        ("there are 1", lambda: mc.Device(1)),
        ("0 bytes", lambda: device.buffer(0)),
        ("Could not make", lambda: device.buffer(1 << 60)),
        ("no contiguous buffer", lambda: device.buffer(np.zeros(4)[::2])),
        ("no contiguous buffer", lambda: add(2, None, y)),
        ("kernel count", lambda: add(-1, y, y)),
        ("kernel count", lambda: add(None, y, y)),
        ("takes 2", lambda: add(2, y)),
        ("cannot go", lambda: y.modify(np.zeros(2, "f"), 1, 2)),
        ("cannot go", lambda: y.modify(np.zeros(1, "f"), 0, 2)),
    ]:
        with pytest.raises(mc.error, match=words):
            call()


def test_a_write_past_the_last_groups_room_fails(mc):
    device = mc.Device()
    kernel, y = device.kernel(SOURCE), device.buffer(4000)
    for name, count, buffers in [("wild", 4, [y]), ("add", 1024, [bytes(4096), y])]:
        with pytest.raises(mc.error, match="'y'"):
            kernel.function(name)(count, *buffers)

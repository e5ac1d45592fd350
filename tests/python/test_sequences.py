import gc

import numpy as np
import pytest

SOURCE = """
struct Line { float slope; float offset; };

kernel void shift(device float* x, constant float& by,
                  uint i [[thread_position_in_grid]]) { x[i] += by; }

kernel void map(device float* y, device const float* x, constant Line& line,
                uint i [[thread_position_in_grid]]) {
  y[i] = line.slope * x[i] + line.offset;
}
"""
LINE = np.dtype([("slope", "f4"), ("offset", "f4")])


@pytest.fixture(scope="module")
def kernels(ml):
    return ml.compile(SOURCE, "cpu")


def line(slope, offset):
    return np.array((slope, offset), LINE)


def test_replays_follow_changed_values_and_arrays(ml, kernels, arrays, random):
    start = random(1000)
    x, y = arrays.put(start), arrays.put(np.full(1000, np.nan, np.float32))
    sequence = ml.Sequence()
    if arrays.name == "mlx":
        with pytest.raises(ml.ArgumentError, match=r"'x' of 'shift' .* MLX's"):
            sequence.add(kernels["shift"], x, 1.0, threads=1000)
        return
    before = ml.launch_count()
    sequence.add(kernels["shift"], x, 1.0, threads=1000)
    second = sequence.add(kernels["shift"], x=x, by=2.0, threads=1000)
    sequence.add(kernels["map"], y, x, line(1, 0), threads=1000)
    assert len(sequence) == 3
    np.testing.assert_array_equal(arrays.get(x), start)

    sequence.replay()
    sequence.replay(by=4)
    x *= 2
    sequence.set(second, by=8)
    sequence.replay(line=line(3, 0).tobytes())
    sequence.replay(line=line(3, 5))
    expected = 3 * (2 * (start.astype(float) + 3 + 8) + 12 + 12) + 5
    np.testing.assert_allclose(arrays.get(y), expected, rtol=1e-6)
    assert ml.launch_count() == before + 12


def test_it_holds_its_kernels_and_arrays(ml):
    y, sequence = np.zeros(1 << 18, np.float32), ml.Sequence()
    kernel = ml.compile(SOURCE, "cpu")["map"]
    sequence.add(kernel, y, np.ones_like(y), line(2, 1), threads=y.size)
    del kernel
    gc.collect()
    in_its_place = np.full_like(y, 7)
    sequence.replay()
    assert (y == 3).all()
    assert (in_its_place == 7).all()


def test_mistakes_are_named_and_run_nothing(ml, kernels):
    x, sequence = np.zeros(4, np.float32), ml.Sequence()
    sequence.replay()
    with pytest.raises(ml.ArgumentError, match=r"is a str\. Give a Kernel"):
        sequence.add("shift", x, 1.0, threads=4)
    with pytest.raises(ml.LaunchError, match=r"\[record\] There is no grid"):
        sequence.add(kernels["shift"], x, 1.0)
    sequence.add(kernels["shift"], x, 1.0, threads=4)
    for values, words in [
        ({"step": 1}, "no parameter 'step'. Change one of 'by'"),
        ({"x": x}, "'x' is given an array"),
        ({"x": 1}, "was recorded as an array"),
        ({"by": "1"}, "'by' is a str"),
    ]:
        with pytest.raises(ml.ArgumentError, match=words):
            sequence.replay(**values)
    with pytest.raises(ml.ArgumentError, match="no launch 1"):
        sequence.set(1, by=2)
    assert len(sequence) == 1
    assert not x.any()


def test_a_replay_is_checked_when_every_launch_is(ml, kernels):
    x, sequence = np.zeros(4, np.float32), ml.Sequence()
    sequence.add(kernels["shift"], x, 1.0, threads=4)
    with pytest.raises(ml.LaunchError, match="would write index 2 of 'x'"):
        sequence.add(kernels["shift"], x[:2], 1.0, threads=4)
    ml.set_check_every_launch(True)
    try:
        sequence.add(kernels["shift"], x[:2], 1.0, threads=4)
        with pytest.raises(ml.CheckError, match="out-of-bounds"):
            sequence.replay()
    finally:
        ml.set_check_every_launch(False)
    assert (x == 1).all()


def test_host_arrays_are_refused_for_cuda(ml, gpu):
    shift = ml.compile(SOURCE, gpu)["shift"]
    with pytest.raises(ml.ArgumentError, match="'x' of 'shift' is on the host"):
        ml.Sequence().add(shift, np.zeros(4, np.float32), 1.0, threads=4)


def test_a_replay_goes_on_the_current_stream_and_into_a_capture(
    ml, kernels, gpu, torch
):
    x, sequence = torch.zeros(1000, device=gpu), ml.Sequence()
    sequence.add(kernels["shift"], x, 1.0, threads=1000)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(20_000_000)
        x.fill_(10)
        sequence.replay()
    torch.cuda.synchronize()
    assert (x == 11).all()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        sequence.replay(by=100)
    graph.replay()
    graph.replay()
    assert (x == 211).all()


MOVES = {
    "shared": lambda x: x.share_memory_(),
    "grown": lambda x: x.resize_(1 << 20),
    "set": lambda x: x.set_(x.clone()),
    "data": lambda x: setattr(x, "data", x.half()),
    "freed": lambda x: x.untyped_storage().resize_(0),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("moved", [0, 1])
def test_a_replay_after_a_tensor_has_moved_runs_nothing(
    ml, kernels, torch, move, moved
):
    first, sequence = torch.zeros(1000), ml.Sequence()
    pair = torch.zeros(1000), torch.ones(1000)
    sequence.add(kernels["shift"], first, 1.0, threads=1000)
    sequence.add(kernels["map"], *pair, line(1, 0), threads=1000)
    sequence.replay()
    MOVES[move](pair[moved])
    with pytest.raises(ml.ArgumentError, match=f"'{'yx'[moved]}' of 'map' "):
        sequence.replay()
    assert (first == 1).all()


def test_a_move_is_seen_through_views_and_in_numpy(ml, kernels, torch):
    tensor, other, array = torch.zeros(1000), torch.zeros(1000), np.zeros(1000, "f")
    for view, move in [
        (tensor[10:20], tensor.share_memory_),
        (other.numpy()[10:20], other.share_memory_),
        (array, lambda: array.resize(1 << 20, refcheck=False)),
    ]:
        sequence = ml.Sequence()
        sequence.add(kernels["shift"], view, 1.0, threads=10)
        sequence.replay()
        move()
        with pytest.raises(ml.ArgumentError, match="no longer has the memory"):
            sequence.replay()

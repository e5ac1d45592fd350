"""The drop-ins bound a view by all the memory that it is a view of, as Metal does.
Our own interface bounds it by its elements."""

import numpy as np
import pytest

MOVE = "y[to[0]] = y[to[1]] + 100;"
SOURCE = f"kernel void move(device float* y, constant int2& to) {{ {MOVE} }}"


@pytest.fixture(params=["shader", "metal_kernel"])
def move(ml, request):
    """y[to] = y[start] + 100, by each drop-in."""
    shader = ml.compile_shader(SOURCE).move
    body = "y[to] = y[start] + 100;"
    names = ["y", "to", "start"]
    custom = ml.metal_kernel("move", names, ["z"], body, input_rw_status=[1, 0, 0])
    one = {"grid": (1, 1, 1), "threadgroup": (1, 1, 1), "output_shapes": [(1,)]}
    if request.param == "shader":
        return lambda y, *places: shader(y, places, threads=1)
    return lambda *inputs: custom(inputs=inputs, output_dtypes=["int8"], **one)


def test_a_view_reaches_the_ends_of_its_storage(ml, arrays, move):
    if arrays.name == "mlx":
        pytest.skip("MLX's slices cannot be written.")
    whole = arrays.put(np.arange(16, dtype="f"))
    for _ in range(2):
        move(whole[4:12][2:4], 9, -6)
        move(whole[4:12][2:4], -5, 8)
    expected = [0, 114, *range(2, 15), 100]
    assert arrays.get(whole).tolist() == expected
    for past in (10, -7):
        with pytest.raises(ml.LaunchError, match="'y'"):
            move(whole[6:8], past, 0)
            ml.Device("cpu" if arrays.name in ("numpy", "torch") else "cuda")._wait()
    assert arrays.get(whole).tolist() == expected


def test_an_input_is_read_anywhere_in_its_storage(ml, arrays):
    k = ml.metal_kernel("around", ["x", "n"], ["y"], "y[0] = x[-n]; y[1] = x[8 * n];")
    whole = arrays.put(np.arange(64, dtype="f"))
    one = {"grid": (1, 1, 1), "threadgroup": (1, 1, 1), "output_shapes": [(2,)]}
    (y,) = k(inputs=[whole[8:16], 5], output_dtypes=[whole.dtype], **one)
    assert arrays.get(y).tolist() == [3, 48]


def test_bytes_of_another_type_and_other_chains_of_views(ml, torch, move):
    data = bytearray(np.arange(16, dtype="f").tobytes())
    tensor = torch.arange(16.0)
    strided = np.lib.stride_tricks.as_strided(np.frombuffer(data, "f")[6:], (2,), (4,))
    for view in (strided, tensor[6:8].numpy()):
        move(view, 9, -6)
    assert np.frombuffer(data, "f")[15] == tensor[15] == 100
    with pytest.warns(ml.KernelWarning, match="int16"):
        ml.compile_shader(SOURCE).move(tensor.view(torch.int16)[12:13], (8, 9))
    assert tensor[14] == 200


def test_a_part_of_tinygrads_buffer(ml):
    whole = ml._core.Buffer.allocate(ml.Device("cpu"), 64)
    values = np.arange(16, dtype="f")
    whole.write(values)
    part = whole.part(16, 32).part(8, 8).as_type("float32")
    ml.compile(SOURCE)["move"]._launch_leniently(part, (9, -6), threads=1)
    whole.read_into(values)
    assert values[15] == 100


def test_host_views_keep_their_storage_on_a_gpu(ml, gpu):
    whole = np.arange(16, dtype="f")
    ml.compile_shader(SOURCE, gpu).move(whole[6:8], (9, -6), threads=1)
    assert whole.tolist() == [*range(15), 100]


def test_our_own_call_keeps_to_the_view(ml):
    whole = np.arange(16, dtype="f")
    with pytest.raises(ml.LaunchError, match="'y'"):
        ml.compile(SOURCE)["move"](whole[6:8], (2, 0), threads=1)
    assert whole.tolist() == list(range(16))

"""A write to an MLX array is an assignment to that array, and to no other."""

import numpy as np
import pytest

SOURCE = """
kernel void saxpy(device float* y, device const float* x, constant float& a,
                  uint i [[thread_position_in_grid]]) { y[i] += a * x[i]; }
"""
BODY = "uint i = thread_position_in_grid.x; y[i] += 2 * x[i];"
# Each puts 2 x into a `Y` of four zeros. They are text, so that `Y` can be an
# expression that nothing else holds.
WRITES = {
    "call": "saxpy(Y, x, 2.0, threads=4)",
    "names": "saxpy(y=Y, x=x, a=2.0, threads=4)",
    "strided": "saxpy(ml.strided(Y), x, 2.0, threads=4)",
    "out": "ml.ops.sum(mx.stack([x, x]), 0, out=Y)",
    "in_place": """custom(inputs=[Y, x], output_shapes=[(1,)], grid=(4, 1, 1),
                          output_dtypes=[mx.float32], threadgroup=(4, 1, 1))""",
}


@pytest.fixture(params=WRITES)
def write(ml, mx, request):
    custom = ml.metal_kernel("add", ["y", "x"], ["z"], BODY, input_rw_status=[1, 0])
    names = {"ml": ml, "mx": mx, "custom": custom, "saxpy": ml.compile(SOURCE)["saxpy"]}

    def run(y, x, target="y"):
        eval(WRITES[request.param].replace("Y", target), names | {"x": x, "y": y})

    return run


def test_values_made_before_keep_theirs(mx, write):
    y, x = mx.zeros(4), mx.arange(4.0)
    lazy, copy, part, host = y + 1, mx.array(y), y[1:3], np.array(y)
    mx.eval(part)
    write(y, x)
    assert y.tolist() == [0, 2, 4, 6] and (y + 1).tolist() == [1, 3, 5, 7]
    assert lazy.tolist() == [1] * 4 and part.tolist() == [0] * 2
    assert copy.tolist() == host.tolist() == [0] * 4


def test_an_array_that_shares_nothing_is_not_copied(ml, mx, write):
    y = mx.zeros((2, 2)).reshape(4)
    for _ in range(2):
        write(y, mx.ones(4))
        address = ml._core.address_of(y)
        write(y, y * 0)
        assert ml._core.address_of(y) == address
    write(None, mx.ones(4), "mx.zeros(4)")


@pytest.mark.parametrize("shape", [(), (1,), (2, 3), (0,)])
def test_the_copy_keeps_every_bit_of_every_type(ml, mx, shape):
    source = "kernel void f(device uchar* y, constant bool& on) { if (on) y[0] = 1; }"
    k, size = ml.compile(source)["f"], int(np.prod(shape))
    for dtype in (mx.bool_, mx.bfloat16, mx.int64, mx.float64, mx.complex64):
        y = mx.full(shape, -0.0, dtype)
        before = mx.array(y)
        k(y, size != 0, threads=1)
        changed = [a != b for a, b in zip(bytes(y), bytes(before), strict=True)]
        assert y.dtype == dtype and changed == [at == 0 for at in range(y.nbytes)]


def test_a_broadcast_gets_memory_of_its_own(ml, mx):
    one = mx.ones(1)
    y = mx.broadcast_to(one, (4,))
    ml.compile(SOURCE)["saxpy"](y, mx.arange(4.0), 1.0, threads=4)
    assert y.tolist() == [1, 2, 3, 4] and one.tolist() == [1]


@pytest.mark.parametrize("is_evaluated", [False, True])
def test_a_write_that_would_not_arrive_is_refused(ml, mx, write, is_evaluated):
    for shape, target in [
        (8, "y[2:6]"),
        (8, "y[::2]"),
        ((2, 4), "y[1]"),
        ((2, 4), "y[:, :2].reshape(4)"),
        (8, "y[mx.arange(4)]"),
        (8, "mx.split(y, 2)[0]"),
        ((2, 2), "y.reshape(4)"),
        (4, "y[:]"),
        (4, "y[...]"),
    ]:
        y = mx.zeros(shape)
        if is_evaluated:
            mx.eval(y)
        with pytest.raises(ml.ArgumentError, match="of another MLX array"):
            write(y, mx.ones(4), target)
        assert not y.any(), target


def test_the_remedy_for_a_slice_works(mx, write):
    whole = mx.zeros(8)
    part = whole[2:6]
    mx.eval(part)
    write(part, mx.ones(4))
    assert not whole.any()
    whole[2:6] = part
    assert whole.tolist() == [0, 0, 2, 2, 2, 2, 0, 0]


def test_transforms_are_right_or_raise(ml, mx, write):
    def twice(x):
        y = mx.zeros(4)
        write(y, x)
        return y

    def overwritten(x):
        y = x * 3
        write(y, mx.ones(4))
        return y

    x = mx.arange(4.0)
    for function in (twice, overwritten):
        with pytest.raises(ml.Error, match="no gradient"):
            mx.grad(lambda x, f=function: (f(x) * x).sum())(x)
        with pytest.raises(RuntimeError, match=r"no gradient|JVP not"):
            mx.jvp(function, [x], [x])
        with pytest.raises(ml.ArgumentError, match="vmap"):
            mx.vmap(function)(mx.ones((2, 4)))
    stopped = mx.grad(lambda x: (twice(mx.stop_gradient(x)) * x).sum())
    assert stopped(x).tolist() == [0, 2, 4, 6]
    wrapped = mx.custom_function(twice)
    wrapped.vjp(lambda _, cotangent, __: twice(cotangent))
    assert mx.grad(lambda w: (wrapped(w) * x).sum())(x).tolist() == [0, 2, 4, 6]

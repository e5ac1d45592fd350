"""Autograd sees what kernels and operations read and write."""

import sys

import numpy as np
import pytest

SOURCE = """
kernel void saxpy(device float* y, device const float* x, constant float& a,
                  uint i [[thread_position_in_grid]]) { y[i] += a * x[i]; }
kernel void loose(device float* y, device float* x, constant float& a,
                  uint i [[thread_position_in_grid]]) { y[i] += a * x[i]; }
kernel void cast(device const float* y, device const float* x, constant float& a,
                 uint i [[thread_position_in_grid]]) {
  ((device float*)y)[i] += a * x[i];
}
"""
BODY = "uint i = thread_position_in_grid.x; y[i] += 2 * x[i];"
WAYS = ["call", "names", "strided", "loose", "cast", "shader", "in_place", "replay"]


@pytest.fixture(scope="module")
def kernels(ml):
    return ml.compile(SOURCE, "cpu")


@pytest.fixture(params=["cpu", "cuda", "mps"])
def torch(torch, request):
    """PyTorch, making its tensors on each device in turn."""
    if request.param == "cpu":
        yield torch
    elif request.param == "mps" and sys.platform != "linux":
        pytest.skip("Our mps device stands in only on Linux.")
    elif request.param == "mps":
        ml = request.getfixturevalue("ml")
        ml.torch.install("cpu")
        with torch.device("mps"):
            yield torch
        ml.torch.uninstall()
    else:
        with torch.device(request.getfixturevalue("gpu")):
            yield torch


@pytest.fixture(params=WAYS)
def add_twice(ml, kernels, request):
    """y += 2 x on four elements, by each way to launch a kernel."""
    saxpy = kernels["saxpy"]
    custom = ml.metal_kernel("add", ["y", "x"], ["z"], BODY, input_rw_status=[1, 0])
    grid = {"grid": (4, 1, 1), "threadgroup": (4, 1, 1)}

    def replay(y, x):
        sequence = ml.Sequence()
        sequence.add(saxpy, y, x, 2.0, threads=4)
        sequence.replay()

    return {
        "call": lambda y, x: saxpy(y, x, 2.0, threads=4),
        "names": lambda y, x: saxpy(a=2.0, x=x, y=y, threads=4),
        "strided": lambda y, x: saxpy(ml.strided(y), ml.strided(x), 2.0, threads=4),
        "loose": lambda y, x: kernels["loose"](y, x, 2.0, threads=4),
        "cast": lambda y, x: kernels["cast"](y, x, 2.0, threads=4),
        "shader": lambda y, x: ml.compile_shader(SOURCE).saxpy(y, x, 2.0),
        "in_place": lambda y, x: custom(
            inputs=[y, x], output_shapes=[(1,)], output_dtypes=[y.dtype], **grid
        ),
        "replay": replay,
    }[request.param]


def test_a_write_to_a_saved_tensor_stops_backward(torch, add_twice):
    for _ in range(2):  # The second call of a kind takes a shorter way.
        w, whole = torch.ones(8, requires_grad=True), torch.arange(8.0)
        loss = (w * whole).sum()
        add_twice(whole[4:], torch.ones(4))
        assert whole.tolist() == [0, 1, 2, 3, 6, 7, 8, 9]
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_read_of_a_saved_tensor_does_not(torch, add_twice):
    w, x = torch.ones(4, requires_grad=True), torch.arange(4.0)
    loss = (w * x).sum()
    add_twice(torch.zeros(4), x)
    loss.backward()
    assert w.grad.tolist() == [0, 1, 2, 3]


def test_a_parameter_works_until_its_gradient_is_asked_for(ml, torch, add_twice):
    w, whole = torch.nn.Parameter(torch.ones(4)), torch.zeros(8)
    add_twice(whole[4:], w)
    assert whole.tolist() == [0] * 4 + [2] * 4
    with pytest.raises(ml.Error, match=r"no gradient.*torch\.autograd\.Function"):
        (whole.sum() + w.sum()).backward()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            y = torch.zeros(4)
            add_twice(y, w)
        assert y.tolist() == [2] * 4 and not y.requires_grad


def test_a_write_to_a_tensor_in_the_graph_cuts_it(ml, torch, add_twice):
    w = torch.ones(4, requires_grad=True)
    y = w * 3
    add_twice(y, torch.ones(4))
    with pytest.raises(ml.Error, match="no gradient"):
        y.sum().backward()


def test_forward_mode_raises_before_the_write(ml, torch, add_twice):
    forward = torch.autograd.forward_ad
    with forward.dual_level():
        dual, y = forward.make_dual(torch.ones(4), torch.ones(4)), torch.zeros(4)
        for pair in ((y, dual), (dual, y)):
            with pytest.raises(ml.Error, match="no gradient"):
                add_twice(*pair)
        assert not y.any()
        add_twice(y, torch.ones(4))
        assert y.tolist() == [2] * 4


def test_a_kernel_inside_a_function_has_its_gradient(torch, add_twice):
    def twice(_, x):
        y = torch.zeros_like(x)
        add_twice(y, x.contiguous())
        return y

    methods = {"forward": staticmethod(twice), "backward": staticmethod(twice)}
    w = torch.ones(4, requires_grad=True)
    type("Twice", (torch.autograd.Function,), methods).apply(w).sum().backward()
    assert w.grad.tolist() == [2] * 4


def test_a_leaf_is_written_only_without_gradients(ml, torch, kernels):
    w, x = torch.ones(4, requires_grad=True), torch.ones(4)
    for target in (w, w[:]):
        with pytest.raises(ml.ArgumentError, match=r"leaf .* torch\.no_grad"):
            kernels["saxpy"](target, x, 1.0, threads=4)
    with torch.no_grad():
        kernels["saxpy"](w, x, 1.0, threads=4)
    shader = ml.compile_shader(SOURCE).saxpy
    shader(w, x, 1.0)  # PyTorch's own shaders allow it.
    with pytest.raises(ml.ArgumentError, match="leaf"):
        shader(w, x.requires_grad_(), 1.0)
    assert w.tolist() == [3] * 4 and w.is_leaf


def test_steps_do_not_grow_the_graph_but_each_parameter_is_in_it(ml, torch, kernels):
    first, late = (torch.ones(4, requires_grad=True) for _ in range(2))
    a, b, nodes = torch.zeros(4), torch.zeros(4), []
    for _ in range(4):
        for y, x in ((a, first), (b, a), (a, b)):
            kernels["saxpy"](y, x, 0.5, threads=4)
        nodes.append((a.grad_fn, b.grad_fn))
    assert nodes[1] == nodes[3]
    kernels["saxpy"](a, late, 0.5, threads=4)
    with pytest.raises(ml.Error, match="no gradient"):
        torch.autograd.grad(a.sum() + late.sum(), late)


def test_tensors_in_a_list_are_read_too(ml, torch):
    first = ml.compile_shader("""kernel void first(device float* y, constant ulong* x) {
        y[0] = *(device const float*)x[0]; }""").first
    w, y = torch.ones(1, requires_grad=True), torch.zeros(1)
    first(y, [w])
    assert y.item() == 1
    with pytest.raises(ml.Error, match="no gradient"):
        (y + w).backward()
    with pytest.raises(ml.ArgumentError, match="addresses a trace would fix"):
        torch.vmap(lambda x: first(x, [x]))(y[None])


def test_out_is_a_write_like_any_other(ml, torch):
    w, x, dw = torch.ones(4, requires_grad=True), torch.arange(4.0), torch.ones(4)
    for saved, write in [
        (x, lambda: ml.ops.softmax(x, out=x)),
        (dw, lambda: ml.ops.rms_norm_vjp(x, x, out=(None, dw))),
    ]:
        loss = (w * saved).sum()
        write()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with pytest.raises(ml.ArgumentError, match="out="):
        ml.ops.softmax(x, out=w * 3)
    with pytest.raises(ml.ArgumentError, match="out="):
        ml.ops.softmax(np.zeros(4, "f"), out=w * 3)


def test_derivatives_that_operations_lack_raise(ml, torch):
    w = torch.rand(4, requires_grad=True)
    with pytest.raises(ml.Error, match=r"\[softmax_vjp\] It has no gradient"):
        (ml.ops.softmax_vjp(w, torch.rand(4)) + w).sum().backward()
    forward = torch.autograd.forward_ad
    with forward.dual_level(), torch.no_grad():
        dual = forward.make_dual(torch.rand(4), torch.ones(4))
        with pytest.raises(NotImplementedError, match="forward-mode"):
            ml.ops.softmax(dual)
        with pytest.raises(ml.ArgumentError, match="out="):
            ml.ops.softmax(torch.rand(4), out=dual)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(ml.ops.softmax, (w,), (w,))
    with pytest.raises(ml.Error, match="no gradient"):
        first = torch.func.grad(ml.ops.logsumexp)
        torch.func.grad(lambda x: (first(x) * x).sum())(w)

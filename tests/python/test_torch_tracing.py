"""Traces, torch.func and torch.compile hold our calls, and compute them."""

import pytest

SOURCE = """
struct Line { float slope; float offset; };
kernel void saxpy(device float* y, device const float* x, constant float& a,
                  uint i [[thread_position_in_grid]]) { y[i] += a * x[i]; }
kernel void map(device float* y, device const float* x, constant Line& line,
                constant uint2& steps, threadgroup float* t [[threadgroup(0)]],
                uint i [[thread_position_in_grid]]) {
  t[i] = x[i * steps.x];
  y[i * steps.y] = line.slope * t[i] + line.offset;
}
"""
BODY = "uint i = thread_position_in_grid.x; y[i] = a * x[i] + x_shape[0] + N;"
LINE = b"\0\0\0\x40\0\0\x80\x3f"  # 2.0 and 1.0

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture(scope="module")
def kernels(ml):
    return ml.compile(SOURCE, "cpu")


@pytest.fixture
def draw(torch, device):
    torch.manual_seed(3)
    return lambda *shape: torch.randn(shape, device=device)


@pytest.fixture(scope="module")
def model(ml, torch, kernels):
    """Every kind of call in one function of a vector, and the same in PyTorch."""
    saxpy, line_map = kernels["saxpy"], kernels["map"]
    custom = ml.metal_kernel("affine", ["x", "a"], ["y"], BODY)
    shader = ml.compile_shader(SOURCE).saxpy

    def ours(x):
        n = x.shape[0]
        y = ml.ops.softmax(x)
        before = y * 1
        saxpy(y, x, a=2.0, threads=n)
        part = ml.strided(y[:4:2])
        line_map(
            part, x, LINE, (1, 2), groups=1, group_size=2, threadgroup_memory={0: 16}
        )
        shader(y[4:8], before, 3.0)
        (z,) = custom(
            inputs=[y, 0.5],
            output_shapes=[x.shape],
            output_dtypes=[x.dtype],
            grid=(n, 1, 1),
            threadgroup=(4, 1, 1),
            template=[("N", 7)],
        )
        ml.ops.rms_norm(z, out=y)
        return y + before

    def theirs(x):
        before = x.softmax(-1)
        y = before + 2 * x
        y[:4:2] = 2 * x[:2] + 1
        y[4:8] += 3 * before[:4]
        z = 0.5 * y + len(x) + 7
        return torch.nn.functional.rms_norm(z, z.shape, eps=1e-5) + before

    return ours, theirs


def tracers(torch):
    from torch.fx.experimental.proxy_tensor import make_fx

    def export(function, x, **options):
        module = type("M", (torch.nn.Module,), {"forward": lambda _, x: function(x)})
        return torch.export.export(module(), (x,), **options).module()

    def compiled(backend):
        return lambda f, x: torch.compile(f, backend=backend, fullgraph=True)

    return {
        "make_fx": lambda f, x: make_fx(f)(x),
        "symbolic": lambda f, x: make_fx(f, tracing_mode="symbolic")(x),
        "pre_dispatch": lambda f, x: make_fx(f, pre_dispatch=True)(x),
        "export": export,
        "eager": compiled("eager"),
        "aot_eager": compiled("aot_eager"),
        "inductor": compiled("inductor"),
    }


@pytest.mark.parametrize(
    "tracer",
    [
        *("make_fx", "aot_eager"),
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("symbolic", "pre_dispatch", "export", "eager", "inductor")
        ),
    ],
)
def test_a_graph_computes_every_kind_of_call(ml, torch, model, draw, tracer):
    ours, theirs = model
    torch._dynamo.reset()
    graph = tracers(torch)[tracer](ours, draw(9))
    for x in (draw(9), draw(9)):
        before = ml.launch_count()
        torch.testing.assert_close(graph(x), theirs(x))
        assert ml.launch_count() - before == 4


@pytest.mark.slow
def test_one_compiled_graph_serves_many_sizes(ml, torch, kernels, draw):
    from torch._dynamo.testing import CompileCounterWithBackend

    saxpy = kernels["saxpy"]

    def step(y, x):
        custom = ml.metal_kernel("affine", ["x", "a"], ["y"], BODY)
        saxpy(y, ml.ops.softmax(x), 2.0, threads=x.numel())
        sizes = {"output_shapes": [x.shape], "grid": (len(x), 1, 1)}
        rest = {"threadgroup": (4, 1, 1), "template": [("N", 0)]}
        return custom(inputs=[y, 1.0], output_dtypes=[x.dtype], **sizes, **rest)[0]

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(step, backend=counter, fullgraph=True, dynamic=True)
    for size in (9, 20, 33):
        x, y = draw(size), draw(size)
        expected = y + 2 * x.softmax(-1)
        torch.testing.assert_close(compiled(y, x), expected + size)
        torch.testing.assert_close(y, expected)
    assert counter.frame_count == 1


@pytest.mark.slow
def test_compiled_gradients_are_right_or_raise(ml, torch, draw):
    unused = ml.compile(SOURCE)

    def through_a_kernel(w):
        y = torch.zeros_like(w)
        unused["saxpy"](y, w, 2.0, threads=len(w))
        return y + w

    w, weights = draw(8).requires_grad_(), draw(8)
    options = {"backend": "aot_eager", "fullgraph": True}
    y = torch.compile(through_a_kernel, **options)(w)
    torch.testing.assert_close(y, 3 * w)
    with pytest.raises(ml.Error, match="no gradient"):
        y.sum().backward()
    ours = torch.compile(lambda w: ml.ops.softmax(w) @ weights, **options)
    gradients = [torch.autograd.grad(y, w) for y in (ours(w), w.softmax(0) @ weights)]
    torch.testing.assert_close(*gradients)


def test_vmap_launches_for_each_item(ml, torch, model, kernels, draw):
    ours, theirs = model
    x = draw(2, 3, 9)
    expected = torch.stack([theirs(row) for row in x.view(6, 9)]).view(2, 3, 9)
    torch.testing.assert_close(torch.vmap(torch.vmap(ours))(x), expected)
    shared = draw(9)
    with pytest.raises(ml.ArgumentError, match="every item of the batch to one"):
        torch.vmap(lambda x: kernels["saxpy"](shared, x, 1.0, threads=9) or x)(x[0])


def test_func_grad_through_a_kernel_raises(ml, torch, kernels, draw):
    def loss(x, source):
        y = torch.zeros_like(x)
        kernels["saxpy"](y, source(x), 2.0, threads=4)
        return (y * x).sum()

    x = draw(4)
    with pytest.raises(ml.Error, match="no gradient"):
        torch.func.grad(loss)(x, torch.clone)
    with pytest.raises(ml.Error, match="no gradient"):
        torch.func.jvp(lambda x: loss(x, torch.clone), (x,), (x,))
    with pytest.raises(ml.Error, match="no gradient"):
        torch.func.grad(lambda x: torch.vmap(loss, (0, None))(x, torch.clone).sum())(
            x[None]
        )
    with pytest.raises(ml.Error, match="no gradient"):
        torch.vmap(loss, (0, None))(
            draw(2, 4).requires_grad_(), torch.clone
        ).sum().backward()
    torch.testing.assert_close(torch.func.grad(loss)(x, torch.detach), 2 * x)


def cases(ml, torch, labels):
    """Functions of (x, w), and PyTorch's own."""
    functional, ops = torch.nn.functional, ml.ops
    return [
        (lambda x, w: ops.softmax(x, 0), lambda x, w: x.softmax(0)),
        (lambda x, w: ops.logsumexp(x), lambda x, w: x.logsumexp(-1)),
        (lambda x, w: ops.sum(x), lambda x, w: x.sum()),
        (lambda x, w: ops.max(x, 1), lambda x, w: x.amax(1)),
        (ops.rms_norm, lambda x, w: functional.rms_norm(x, (4,), w, 1e-5)),
        (ops.matmul, torch.matmul),
        (lambda x, w: ops.einsum("ij,j->ji", x, w), lambda x, w: (x * w).T),
        (
            lambda x, w: ops.cross_entropy(x, labels),
            lambda x, w: functional.cross_entropy(x, labels, reduction="none"),
        ),
    ]


@pytest.mark.slow
def test_operations_under_vmap_and_grad(ml, torch, draw, device):
    x, w = draw(3, 2, 4), draw(2, 4)
    func = torch.func
    for pair in cases(ml, torch, torch.tensor([0, 3, 1], device=device)):
        results = [
            (
                torch.vmap(f, (1, None))(x, w[0]),
                torch.vmap(f, (None, 0))(x[:, 0], w),
                torch.vmap(func.grad(lambda x, w, f=f: f(x, w).sin().sum()), (1, 0))(
                    x, w
                ),
                func.jacrev(f, (0, 1))(x[:, 0], w[0]),
            )
            for f in pair
        ]
        torch.testing.assert_close(*results)


@pytest.mark.slow
def test_the_operators_pass_pytorchs_own_check(ml, torch, draw, device):
    ml.torch.define_operators()
    x, w, q = draw(3, 4).requires_grad_(), draw(4).requires_grad_(), draw(1, 2, 3, 8)
    dy, plain, labels = draw(3, 4), draw(3, 4), torch.tensor([0, 3, 1], device=device)
    calls = {
        **dict.fromkeys(["softmax", "logsumexp", "prod", "max"], (x, 0)),
        **dict.fromkeys(["sum", "min"], (x,)),
        **dict.fromkeys(["rms_norm", "matmul"], (x, w)),
        "layer_norm": (x, None, w),
        "cross_entropy": (x, labels),
        "einsum": (x, w, "ij,j->ji"),
        "attention": (q, q, q),
        "layer_norm_vjp": (dy.half(), plain.half(), w.detach()),
        "matmul_vjp": (draw(3), plain, draw(4), "b"),
    }
    for name, arguments in calls.items():
        torch.library.opcheck(getattr(torch.ops.metalloid, name).default, arguments)


@pytest.mark.filterwarnings("ignore")
def test_torchscripts_trace_is_right_or_raises(ml, torch, kernels, draw):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("This PyTorch has no torch.jit.trace.")
    traced = torch.jit.trace(lambda x: ml.ops.softmax(x) * 2, draw(4))
    x = draw(6)
    torch.testing.assert_close(traced(x), x.softmax(-1) * 2)

    def launch(x):
        y = torch.zeros_like(x)
        kernels["saxpy"](y, x, 2.0, threads=x.numel())
        return y

    with pytest.raises(ml.ArgumentError, match=r"torch\.export"):
        torch.jit.trace(launch, draw(4))


def test_what_a_trace_cannot_hold_raises(ml, torch, kernels):
    trace = tracers(torch)["make_fx"]
    x, y, sequence = torch.ones(4), torch.zeros(4), ml.Sequence()
    sequence.add(kernels["saxpy"], y, x, 1.0, threads=4)
    with pytest.raises(ml.ArgumentError, match="cannot trace or transform a Sequence"):
        trace(lambda x: sequence.replay() or x, x)
    host = y.numpy()
    with pytest.raises(ml.ArgumentError, match=r"'y' of 'saxpy' .* cannot trace"):
        trace(lambda x: kernels["saxpy"](host, x, 1.0, threads=4), x)
    with pytest.raises(ml.ArgumentError, match="'out' does not match"):
        trace(lambda x: ml.ops.softmax(x, out=torch.empty(2, 4)), x)
    with pytest.raises(ml.ArgumentError, match="has not compiled"):
        torch.ops.metalloid.launch('["saxpy@0", false, [], {}]', [y], [], [])
    assert not y.any()


@pytest.mark.slow
def test_a_saved_graph_finds_its_kernel_in_another_process(
    torch, kernels, python, tmp_path
):
    def forward(_, x):
        y = torch.ones_like(x)
        kernels["saxpy"](y, x, 2.0, threads=4)
        return y

    module = type("M", (torch.nn.Module,), {"forward": forward})()
    program = torch.export.export(module, (torch.zeros(4),))
    torch.export.save(program, tmp_path / "saved.pt2")
    code = f"""import torch, metalloid as ml
ml.torch.define_operators()
kernel = ml.compile({SOURCE!r}, "cpu")["saxpy"]
print(torch.export.load("saved.pt2").module()(torch.arange(4.0)).tolist())"""
    assert "[1.0, 3.0, 5.0, 7.0]" in python("-c", code)


def test_what_dynamo_cannot_hold_runs_outside_the_graph(ml, torch, kernels):
    host, sequence, w = torch.zeros(4).numpy(), ml.Sequence(), torch.ones(4)
    sequence.add(kernels["saxpy"], host, w, 1.0, threads=4)

    def function(x):
        saxpy = kernels["saxpy"]
        y = x * saxpy.parameters[1].index
        saxpy(y, host, 2.0, threads=4)
        sequence.replay()
        return y + 1

    compiled = torch.compile(function, backend="eager")
    assert [compiled(w).tolist() for _ in range(2)] == [[2] * 4, [4] * 4]


def test_plain_calls_stay_off_the_dispatcher(ml, torch, model):
    with torch.profiler.profile() as profile:
        model[0](torch.ones(9))
    names = {event.name for event in profile.events()}
    assert "aten::mul" in names and not any("metalloid" in name for name in names)

"""Our mps behaves as that device of PyTorch does on a Mac."""

import copy
import io
import multiprocessing
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("mps")


def on_mps(*shape, **options):
    return torch.randn(shape, **options).to("mps")


def test_tensors_report_it():
    x = torch.ones(2, 3, device="mps")
    with torch.device("mps"):
        by_default = torch.arange(3)
    made = [
        x,
        x.T,
        x[0],
        x + 1,
        x.sum(),
        x.new_zeros(2),
        torch.ones_like(x),
        by_default,
    ]
    made += [torch.tensor([1], device="mps"), torch.ones(1).type_as(x), *x.max(0)]
    for each in made:
        assert each.device == torch.device("mps:0") and type(each) is torch.Tensor
        assert each.is_mps and not each.is_cpu and not each.is_cuda
    assert x.type() == "torch.mps.FloatTensor" and "device='mps:0'" in repr(x)
    assert x.cpu().is_cpu and torch.ones(1).is_cpu and x.to("mps") is x


def test_transfers_copy_and_views_share():
    host = torch.zeros(4)
    x = host.to("mps")
    before = x.cpu()
    x[1:].view(3, 1).add_(1)
    host[0] = 5
    assert (host.tolist(), before.tolist()) == ([5, 0, 0, 0], [0] * 4)
    assert x.tolist() == [0, 1, 1, 1]
    assert torch.from_dlpack(x[1:]).mul_(2).is_mps and x.tolist() == [0, 2, 2, 2]


@pytest.mark.parametrize(
    "mix",
    [
        lambda x, host: x + host,
        lambda x, host: host @ x,
        lambda x, host: host.add_(x),
        lambda x, host: host.sum().add_(x.sum()),
        lambda x, host: torch.cat([x, host]),
        lambda x, host: torch.equal(x, host),
        lambda x, host: torch.sin(x, out=host),
        lambda x, host: x.gather(0, host.long()),
        lambda x, host: host[x > 0],
        lambda x, host: torch.conv1d(x[None], host[None]),
    ],
)
def test_mixing_with_the_cpu_raises(mix):
    with pytest.raises(RuntimeError, match="same"):
        mix(torch.zeros(2, 2, device="mps"), torch.zeros(2, 2))


def test_numbers_and_indices_may_be_on_the_cpu():
    x = torch.arange(4.0, device="mps")
    x[torch.tensor([0])] = torch.tensor(7.0)
    assert (x[torch.tensor([3, 0])] * torch.tensor(2.0)).tolist() == [6, 14]
    with pytest.raises(TypeError, match=r"Tensor\.cpu"):
        x.numpy()


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(1, dtype=torch.float64, device="mps"),
        lambda: torch.ones(1, dtype=torch.float64).to("mps"),
        lambda: on_mps(2).double(),
        lambda: on_mps(2).sum(dtype=torch.float64),
        lambda: on_mps(2).to(torch.complex128),
        lambda: torch.nn.Linear(1, 1).double().to("mps"),
    ],
)
def test_float64_raises(make):
    with pytest.raises(TypeError, match="doesn't support float64"):
        make()


def test_outputs_are_resized_and_flags_are_kept():
    x, out = on_mps(5, dtype=torch.complex64), torch.empty(0, device="mps")
    view = out[:]
    assert torch.abs(x, out=out) is out and out.shape == (5,)
    assert view.untyped_storage().data_ptr() == out.data_ptr()
    torch.testing.assert_close(out.cpu(), x.cpu().abs())
    torch.testing.assert_close(x.conj().dot(x).cpu(), x.cpu().conj().dot(x.cpu()))
    assert out.set_(x.real).data_ptr() == x.data_ptr()
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].add_(x[:-1])
    with pytest.raises(NotImplementedError, match="only dense"):
        out.to_sparse()


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda nn: nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4)), (3, 2, 6, 6)),
        (lambda nn: nn.Sequential(nn.GroupNorm(2, 4), nn.MaxPool1d(2)), (3, 4, 6)),
        (lambda nn: nn.TransformerEncoderLayer(8, 2, 16, dropout=0), (5, 3, 8)),
    ],
)
def test_training_matches_the_cpu_in_float64(make, shape, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "enabled", False)  # It uses TF32.
    torch.manual_seed(0)
    model, x = make(torch.nn), torch.randn(shape)
    states = []
    for where in ("mps", torch.float64):
        trained = copy.deepcopy(model).to(where)
        trained(x.to(where)).sin().mean().cpu().backward()
        torch.optim.SGD(trained.parameters(), lr=1).step()
        states.append(trained.to("cpu", torch.float32).state_dict())
    torch.testing.assert_close(*states, rtol=1e-4, atol=1e-4)


def test_it_holds_in_backward_custom_operators_and_threads():
    seen = []

    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(context, a):
            return a * 2

        @staticmethod
        def backward(context, gradient):
            seen.append(gradient.device.type)
            return gradient * torch.full((), 2.0, device="mps")

    @torch.library.custom_op("test_mps::plus_one", mutates_args=(), device_types="mps")
    def plus_one(a: torch.Tensor) -> torch.Tensor:
        seen.append(a.device.type)
        return a + torch.ones(a.shape, device="mps")

    def work():
        x = torch.ones(2, device="mps", requires_grad=True)
        Twice.apply(x).sum().backward()
        return plus_one(x.grad).tolist()

    with ThreadPoolExecutor(2) as pool:
        assert [work(), pool.submit(work).result()] == [[3, 3]] * 2
    assert seen == ["mps"] * 4
    with pytest.raises(NotImplementedError):
        plus_one(torch.ones(2))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("mps", ["cpu"], indirect=True)
def test_a_forked_child_can_train(mps):
    if torch.cuda.is_available():
        pytest.skip("With CUDA, PyTorch's autograd never survives a fork.")

    def train():
        torch.ones(2, device="mps", requires_grad=True).sum().backward()

    train()
    child = multiprocessing.get_context("fork").Process(target=train)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_autograd_still_works_on_the_real_device(mps):
    x = torch.ones(3, device=mps, requires_grad=True)
    (x * x + x).to("mps").square().sum().backward()
    assert x.grad.device == x.device and x.grad.tolist() == [12] * 3


def test_an_operator_with_no_kernel_for_mps_falls_back_only_if_asked(
    monkeypatch, recwarn, capfd
):
    library = torch.library.Library("test_mps", "FRAGMENT")
    library.define("twice(Tensor a) -> Tensor")
    for key in ("CPU", "CUDA"):
        library.impl("twice", lambda a: a * 2, key)
    x = torch.ones(1, device="mps")
    with pytest.raises(NotImplementedError, match="test_mps::twice"):
        torch.ops.test_mps.twice(x)
    monkeypatch.setenv("PYTORCH_ENABLE_MPS_FALLBACK", "1")
    assert torch.equal(torch.ops.test_mps.twice(x), x + x)
    # PyTorch 2.11 prints its operators' warnings.
    assert "fall back" in f"{capfd.readouterr().err} {[x.message for x in recwarn]}"
    library._destroy()


def test_a_kernel_registered_over_pytorchs_can_go_on_to_it():
    def count_copy(keys, *arguments):
        copies.append(arguments[0].device.type)
        below = keys.remove(torch.DispatchKey.MPS)
        return torch.ops.aten.copy_.default.redispatch(below, *arguments)

    copies, library = [], torch.library.Library("aten", "IMPL")
    library.impl("copy_", count_copy, "MPS", with_keyset=True)
    back = torch.arange(3).to("mps").cpu()
    library._destroy()
    assert back.tolist() == [0, 1, 2] and copies == ["mps", "cpu"]


def test_saving_loading_and_storages():
    def reloaded(value, **options):
        file = io.BytesIO()
        torch.save(value, file)
        return torch.load(io.BytesIO(file.getvalue()), **options)

    x = on_mps(3, 4)[1:]
    copies = [reloaded(x), reloaded(x.cpu(), map_location="mps"), copy.deepcopy(x)]
    for each in (*copies, pickle.loads(pickle.dumps(x))):
        assert each.is_mps and torch.equal(each, x) and each.data_ptr() != x.data_ptr()
    assert torch.equal(reloaded(x, map_location="cpu"), x.cpu())
    storage = torch.UntypedStorage([1, 2, 3], device="mps")
    assert storage.resize_(9).tolist()[:3] == [1, 2, 3]
    assert storage.resize_(2).clone().tolist() == [1, 2]


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.rand(32, device="mps"),
        lambda: torch.randperm(32, device="mps"),
        lambda: torch.dropout(torch.ones(64, device="mps"), 0.5, True),
        lambda: torch.native_dropout(torch.ones(64, device="mps"), 0.5, True)[0],
    ],
)
def test_it_has_a_generator_of_its_own(draw):
    torch.manual_seed(3)
    on_cpu, state = torch.get_rng_state(), torch.mps.get_rng_state()
    first = draw()
    assert not torch.equal(draw(), first) and torch.equal(torch.get_rng_state(), on_cpu)
    torch.mps.set_rng_state(state)
    assert torch.equal(draw(), first)
    torch.mps.manual_seed(3)
    assert torch.equal(draw(), first)
    torch.mps.seed()
    assert not torch.equal(draw(), first)


def test_new_generators():
    generator = torch.Generator("mps").manual_seed(5)
    twin = pickle.loads(pickle.dumps(generator))
    assert (twin.device.type, twin.initial_seed()) == ("mps", 5)
    a, b = (torch.rand(8, device="mps", generator=each) for each in (generator, twin))
    on_cpu = torch.rand(8, generator=torch.Generator().manual_seed(5))
    assert torch.equal(a, b) and not torch.equal(a.cpu(), on_cpu)
    with pytest.raises(RuntimeError, match="'mps' device type for generator"):
        torch.rand(1, device="mps", generator=torch.Generator())


def test_autocast_is_by_device(mps):
    x, host = on_mps(2, 2), torch.ones(2, 2)
    with torch.autocast("mps"):
        assert ((x @ x).dtype, (host @ host).dtype) == (torch.float16, torch.float32)
    with torch.autocast("mps", torch.bfloat16):
        assert (x @ x).dtype == torch.bfloat16
    with torch.autocast(torch.device(mps).type):
        assert torch.conv1d(x[None], x[None]).dtype == (x @ x).dtype == torch.float32


def test_memory_is_counted_and_limited(mps):
    before = torch.mps.current_allocated_memory()
    on_gpu = 0 if mps == "cpu" else torch.cuda.memory_allocated()
    x = torch.ones(1 << 20, device="mps")
    assert torch.mps.current_allocated_memory() - before == x.nbytes
    assert torch.mps.driver_allocated_memory() >= x.nbytes
    assert mps == "cpu" or torch.cuda.memory_allocated() - on_gpu == x.nbytes
    torch.mps.set_per_process_memory_fraction(
        (before + 1.5 * x.nbytes) / torch.mps.recommended_max_memory()
    )
    with pytest.raises(torch.OutOfMemoryError, match="MPS backend out of memory"):
        x + 1
    del x
    torch.mps.empty_cache()
    assert torch.mps.current_allocated_memory() <= before


def test_events_streams_and_the_accelerator():
    start, end = (torch.mps.Event(enable_timing=True) for _ in range(2))
    start.record()
    on_mps(64, 64).square()
    end.record()
    end.wait()
    end.synchronize()
    assert end.query() and 0 < start.elapsed_time(end) < 60_000
    assert torch.accelerator.current_accelerator().type == "mps"
    torch.accelerator.synchronize()
    assert torch.ones(2).pin_memory().is_pinned() and not torch.ones(2).is_pinned()
    if hasattr(torch.mps, "Stream"):
        stream = torch.mps.Stream()
        with torch.mps.stream(stream):
            assert torch.mps.current_stream() == stream != torch.mps.default_stream()
        stream.synchronize()
        assert torch.mps.current_stream() == torch.mps.default_stream()


def test_what_it_says_of_itself_and_what_it_refuses(ml, mps):
    hardware, backend = ml.Device(mps), torch.backends.mps
    assert backend.is_built() and backend.is_available() and torch.mps.is_available()
    assert backend.is_macos_or_newer(14, 0) and not backend.is_macos_or_newer(26, 0)
    assert backend.get_name() == hardware.description
    assert (backend.get_core_count(), torch.mps.device_count()) == (
        hardware.compute_units,
        1,
    )
    profiler = torch.mps.profiler
    assert not profiler.is_metal_capture_enabled() and not profiler.is_capturing_metal()
    with pytest.warns(ml.KernelWarning, match="Signposts"), profiler.profile():
        pass
    with pytest.raises(ml.DeviceError, match="Metal"), profiler.metal_capture("trace"):
        pass
    if hasattr(torch.mps, "load_metallib"):
        with pytest.raises(ml.DeviceError, match="metallib"):
            torch.mps.load_metallib(b"MTLB")


def test_our_own_interfaces_take_its_tensors(ml, lib):
    x, y = on_mps(4, 8), torch.zeros(4, 8, device="mps")
    lib["saxpy"](y, x, 2.0, threads=32)
    assert torch.equal(y, 2 * x)
    torch.testing.assert_close(ml.ops.softmax(x), x.softmax(-1))
    with pytest.raises(ml.ArgumentError, match=r"on the host, but 'y' is on mps"):
        lib["saxpy"](y, x.cpu(), 2.0, threads=32)


def test_install_can_be_undone_and_warns_once_of_a_new_version(ml, mps, monkeypatch):
    x = torch.ones(2, device="mps")
    ml.torch.uninstall()
    assert not torch.mps.is_available() and not torch.backends.mps.is_available()
    with pytest.raises(RuntimeError):
        torch.ones(2, device="mps")
    monkeypatch.setattr(torch, "__version__", f"9.0.0+{mps}")
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for _ in range(2):
            ml.torch.install(mps)
    assert ["this is 9.0.0" in str(each.message) for each in seen] == [True]
    assert (x + x).tolist() == [2, 2]

"""mps-spectro's ten kernels against `torch.stft` and `torch.istft`.

Most drive the layer below its public functions, to reach each kernel alone.
"""

import pytest

from .harness import client, launching

torch = pytest.importorskip("torch")

FFT, HOP, FRAMES = 64, 16, 9
LENGTH = HOP * (FRAMES - 1)
F16, F32 = torch.float16, torch.float32


@pytest.fixture
def spectro():
    torch.manual_seed(0)
    return client("mps_spectro.compiler")


def window(size=FFT):
    return torch.hamming_window(size, dtype=torch.float64)


def on_device(*tensors, dtype=F32):
    return [x.detach().to(dtype).contiguous().to("mps") for x in tensors]


def assert_close(result, expected, tolerance=1e-5):
    atol = tolerance * expected.abs().max().item()
    result = result.cpu().to(expected.dtype)
    torch.testing.assert_close(result, expected, rtol=0, atol=atol)


def windowed_frames(signal, size=FFT, hop=HOP):
    spectrum = torch.stft(signal, size, hop, window=window(size), return_complex=True)
    return torch.fft.irfft(spectrum, dim=1).transpose(1, 2)


def overlap_add(frames):
    """The signal of frames with axes (batch, sample, frame), less its padding."""
    return torch.istft(torch.fft.rfft(frames, dim=1), FFT, HOP, window=window())


@pytest.mark.parametrize(
    ("length", "size", "hop"),
    [(40, FFT, HOP), (20000, 2048, 512)],
    ids=["direct", "tiled"],
)
def test_frames(spectro, length, size, hop):
    signal = torch.randn(2, length, dtype=torch.float64)
    with launching(1):
        frames = spectro.mps_stft_extract_frames(
            *on_device(signal, window(size)), hop, size, True
        )
    assert_close(frames, windowed_frames(signal, size, hop))


@pytest.mark.parametrize("layout", ["", "_transposed"])
@pytest.mark.parametrize(
    ("variant", "frame_type", "window_type"),
    [("", F32, F32), ("", F16, F16), ("_mixed", F16, F32)],
    ids=["float", "half", "mixed"],
)
def test_overlap_add(spectro, variant, frame_type, window_type, layout):
    add = getattr(spectro, f"mps_istft_overlap_add_div_envelope{variant}{layout}")
    frames = torch.randn(2, FFT, FRAMES).to(frame_type).double()
    with launching(1):
        signal = add(
            *on_device(frames.mT if layout else frames, dtype=frame_type),
            *on_device(window(), window() ** 2, dtype=window_type),
            HOP,
            LENGTH + FFT,
        )
    tolerance = 3e-3 if window_type == F16 else 1e-5
    assert_close(signal[:, FFT // 2 : -FFT // 2], overlap_add(frames), tolerance)


LAST_SAMPLE = pytest.mark.xfail(
    raises=AssertionError,
    strict=True,
    reason="mps-spectro's gradient leaves out the last reflected sample, "
    "which a frame covers when the hop divides the length",
)


@pytest.mark.parametrize(
    "length", [LENGTH + 5, pytest.param(LENGTH, marks=LAST_SAMPLE)]
)
def test_gradient_of_frames(spectro, length):
    signal = torch.randn(2, length, dtype=torch.float64, requires_grad=True)
    frames = windowed_frames(signal)
    cotangent = torch.randn(frames.shape, dtype=torch.float64)
    with launching(1):
        gradient = spectro.mps_stft_backward_input(
            *on_device(cotangent, window()), length, HOP, FFT, True
        )
    assert_close(gradient, *torch.autograd.grad(frames, signal, cotangent))


def test_gradient_of_overlap_add(spectro):
    frames = torch.randn(2, FFT, FRAMES, dtype=torch.float64, requires_grad=True)
    cotangent = torch.randn(2, LENGTH, dtype=torch.float64)
    padded = torch.nn.functional.pad(cotangent, (FFT // 2, FFT // 2))
    with launching(1):
        gradient = spectro.mps_istft_backward_frames(
            *on_device(padded, window(), window() ** 2), FRAMES, HOP
        )
    assert_close(gradient, *torch.autograd.grad(overlap_add(frames), frames, cotangent))


def test_its_public_functions_take_their_kernels(spectro):
    package = client("mps_spectro")
    signal = torch.randn(2, LENGTH, dtype=torch.float64)
    on_mps, hamming = on_device(signal, window())
    options = {"n_fft": FFT, "hop_length": HOP, "window": hamming}
    # For so short a signal, its stft is PyTorch's.
    with launching(1):
        spectrum = package.stft(on_mps, **options)
        back = package.istft(spectrum, **options, length=LENGTH)
    expected = torch.stft(signal, FFT, HOP, window=window(), return_complex=True)
    assert_close(spectrum, expected)
    assert_close(back, signal)

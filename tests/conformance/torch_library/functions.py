"""Functions of one thread: special functions, complex numbers, float8 and Philox."""

import math

import ml_dtypes
import numpy as np

from ..run import Run
from .kernels import kernel

COUNT = 67


def special_functions(run: Run) -> None:
    # It comes with torch, without which this family is not run.
    import mpmath as mp

    # The range of x and of y, and the reference.
    cases = {
        "erf": (-4, 4, lambda x, _: math.erf(x)),
        "erfc": (-4, 4, lambda x, _: math.erfc(x)),
        "erfcx": (-2, 9, lambda x, _: math.exp(x * x) * math.erfc(x)),
        "erfinv": (-0.95, 0.95, lambda x, _: mp.erfinv(x)),
        "expm1": (-5, 5, lambda x, _: math.expm1(x)),
        "log1p": (-0.9, 3, lambda x, _: math.log1p(x)),
        "gamma": (0.1, 9, lambda x, _: math.gamma(x)),
        "log_gamma": (0.1, 30, lambda x, _: math.lgamma(x)),
        "digamma": (0.1, 30, lambda x, _: mp.digamma(x)),
        "trigamma": (0.1, 30, lambda x, _: mp.psi(1, x)),
        "igamma": (0.5, 9, lambda x, y: mp.gammainc(x, 0, y, regularized=True)),
        "zeta": (1.5, 6, mp.zeta),
        "sinc": (-4, 4, lambda x, _: np.sinc(x)),
        "i0": (-12, 12, lambda x, _: mp.besseli(0, x)),
        "i1": (-12, 12, lambda x, _: mp.besseli(1, x)),
        "j0": (-12, 12, lambda x, _: mp.besselj(0, x)),
        "y1": (0.2, 12, lambda x, _: mp.bessely(1, x)),
        "k0": (0.1, 6, lambda x, _: mp.besselk(0, x)),
        "airy": (-4, 4, lambda x, _: mp.airyai(x)),
        "chebyshev": (-1, 1, lambda x, _: math.cos(9 * math.acos(x))),
        "hypot": (-9, 9, math.hypot),
        "logaddexp": (-9, 9, np.logaddexp),
        "xlogy": (0.1, 9, lambda x, y: x * math.log(y)),
        "remainder": (-9, 9, lambda x, y: x % y),
        "div_floor": (-9, 9, lambda x, y: x // y),
    }
    for name, (low, high, reference) in cases.items():
        x, y = run.rng.uniform(low, high, (2, COUNT)).astype(np.float32)
        out = run.output(COUNT)
        run.launch(kernel(f"function__{name}"), out, x, y, threads=COUNT)
        expected = list(map(reference, x.tolist(), y.tolist()))
        run.check(out, np.array(expected, np.float64), rtol=1e-5, atol=3e-6)


def complex_numbers(run: Run) -> None:
    a, b = run.normal((2, COUNT, 2))
    out = run.output((COUNT, 5, 2))
    run.launch(kernel("complex_numbers"), out, a, b, threads=COUNT)
    a, b = (each.astype(np.float64).view(np.complex128) for each in (a, b))
    expected = np.hstack([a * b, a / b, a**b, np.sqrt(a), np.log1p(a)])
    run.check(out.view(np.complex64)[..., 0], expected, rtol=5e-6)


def float8(run: Run) -> None:
    x = (run.normal(999) * 2.0 ** run.rng.integers(-10, 7, 999)).astype(np.float32)
    narrow, wide = run.output(x.shape, np.uint8), run.output(x.shape)
    run.launch(kernel("float8"), narrow, wide, x, threads=x.size)
    expected = x.astype(ml_dtypes.float8_e4m3fn)
    run.check(narrow, expected.view(np.uint8))
    run.check(wide, expected.astype(np.float64))


def philox_words(seed: int, index: int) -> list[int]:
    """As the header has it: high words first, and nine rounds."""
    key, counter = divmod(seed, 2**32), [0, 0, *divmod(index, 2**32)]
    for _ in range(9):
        high0, low0 = divmod(0xD2511F53 * counter[0], 2**32)
        high1, low1 = divmod(0xCD9E8D57 * counter[2], 2**32)
        counter = [high1 ^ counter[1] ^ key[0], low1, high0 ^ counter[3] ^ key[1], low0]
        key = (key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32
    return counter


def philox(run: Run) -> None:
    seed = 0x0123456789ABCDEF
    words, uniform = run.output((COUNT, 4), np.uint32), run.output(COUNT)
    run.launch(kernel("philox"), words, uniform, seed, threads=COUNT)
    expected = np.array([philox_words(seed, index) for index in range(COUNT)])
    run.check(words, expected)
    run.check(uniform, expected[:, 0] % 2**31 / 2**31, rtol=2e-7)


FAMILIES = [special_functions, complex_numbers, float8, philox]

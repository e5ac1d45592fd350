"""Fourier transforms by each of MLX's methods, and Hadamard transforms."""

import functools

import numpy as np

from .cases import Case, ceil_div, check_product, uniform
from .headers import kernel
from .types import COMPLEX, FLOAT, HALF, INT, wide

RADICES = (13, 11, 8, 7, 6, 5, 4, 3, 2)
# Leaves the last threadgroup short of transforms, so that some threads return early.
BATCH = 11
TWIDDLES = 8 + 64 + 512


def transforms_per_group(size, least=1):
    return max(256 // size, least)


def fft_kernel(function, size, per_thread, steps, *last, least=1, **options):
    """`steps` has the radices whose product is the size, or what Rader leaves of it."""
    memory = 1 << (transforms_per_group(size, least) * size - 1).bit_length()
    types = options.get("types", ("float2", "float2"))
    rader_steps = options.get("rader_steps", [])
    constants = {
        "inv_": options.get("inverse", False),
        "is_power_of_2_": size & (size - 1) == 0,
        "elems_per_thread_": per_thread,
        "rader_m_": int(np.prod(steps)),
        "use_bluestein_twiddle_table_": options.get("has_table", False),
        **{f"radix_{r}_steps_": steps.count(r) for r in RADICES},
        **{f"rader_{r}_steps_": rader_steps.count(r) for r in RADICES},
    }
    return kernel(f"fft.h:{function}", memory, *types, *last, **constants)


def floats(values):
    return values.astype(COMPLEX, copy=False).view(FLOAT)


def launch(run, instance, size, batch, *arguments, least=1, is_real=False):
    per_group = transforms_per_group(size, least)
    threads = ceil_div(size, dict(instance.constants)["elems_per_thread_"])
    groups = ceil_div(batch, per_group * (2 if is_real else 1))
    run.launch(
        instance, *arguments, batch, groups=groups, group_size=(1, per_group, threads)
    )


def check_transform(run, out, expected):
    run.check(out, expected, atol=1e-5 * abs(expected).mean())


def reference_of(instance, x):
    return (np.fft.ifft if dict(instance.constants)["inv_"] else np.fft.fft)(wide(x))


def signal_and_output(run, size):
    return uniform(run, (BATCH, size), COMPLEX), run.output((BATCH, size), COMPLEX)


def check_radix(run, instance, size):
    x, out = signal_and_output(run, size)
    launch(run, instance, size, BATCH, floats(x), floats(out), size)
    check_transform(run, out, reference_of(instance, x))


def check_real(run, forward, inverse, size):
    x, spectrum = run.normal((BATCH, size)), run.output((BATCH, size // 2 + 1), COMPLEX)
    launch(run, forward, size, BATCH, x, floats(spectrum), size, is_real=True)
    check_transform(run, spectrum, np.fft.rfft(wide(x)))
    out = run.output(x.shape)
    launch(run, inverse, size, BATCH, floats(spectrum), out, size, is_real=True)
    check_transform(run, out, np.fft.irfft(wide(spectrum), size))


def check_rader(run, instance, size, prime, root):
    x, out = signal_and_output(run, size)
    powers = np.int16([pow(root, i, prime) for i in range(prime - 1)])
    inverse_powers = np.int16([pow(root, -i, prime) for i in range(prime - 1)])
    weights = np.fft.fft(np.exp(-2j * np.pi * inverse_powers / prime))
    per_group = transforms_per_group(size)
    threads = ceil_div(size, dict(instance.constants)["elems_per_thread_"])
    run.launch(
        instance,
        *map(floats, (x, out, weights)),
        *(powers, inverse_powers, size, BATCH, prime),
        groups=ceil_div(BATCH, per_group),
        group_size=(1, per_group, threads),
    )
    check_transform(run, out, reference_of(instance, x))


def check_bluestein(run, instance, size, padded, twiddle_kernel=None):
    x, out = signal_and_output(run, size)
    chirp = np.exp(1j * np.pi * np.arange(1 - size, size) ** 2 / size)
    weights = np.fft.fft(chirp, padded)
    if twiddle_kernel:
        twiddles = run.output(TWIDDLES, COMPLEX)
        run.launch(twiddle_kernel, floats(twiddles), threads=TWIDDLES)
        turns = np.concatenate([np.arange(p) / (8 * p) for p in (8, 64, 512)])
        run.check(twiddles, np.exp(-2j * np.pi * turns), atol=1e-6)
        weights = np.concatenate([weights, twiddles])
    arrays = map(floats, (x, out, weights, chirp[size - 1 :].conj()))
    launch(run, instance, padded, BATCH, *arrays, size, padded)
    check_transform(run, out, reference_of(instance, x))


def check_four_step(run, first, second):
    x, out = signal_and_output(run, 128 * 64)
    between = run.output(x.shape, COMPLEX)
    launch(run, first, 128, BATCH * 64, floats(x), floats(between), 128, 64, least=4)
    launch(run, second, 64, BATCH * 128, floats(between), floats(out), 128, 64, least=4)
    check_transform(run, out, np.fft.fft(wide(x)))


def paley_matrix():
    """A Hadamard matrix of order 12, from the squares modulo 11."""
    squares = {i * i % 11 for i in range(11)}
    matrix = np.ones((12, 12))
    matrix[1:, 1:] = [
        [-1 if (i - j) % 11 in squares else 1 for j in range(11)] for i in range(11)
    ]
    return matrix


def paley_product():
    """MLX's host code writes this function for each order."""
    sums = ", ".join(
        " ".join(f"{'+' if sign > 0 else '-'} x[{j}]" for j, sign in enumerate(row))
        for row in paley_matrix()
    )
    return f"""
METAL_FUNC void hadamard_radix_m(thread float* x) {{
  const float y[12] = {{{sums}}};
  for (int i = 0; i < 12; ++i) x[i] = y[i];
}}"""


def check_hadamard(run, powers_of_two, twelve):
    """Small integers keep every step exact in half."""
    dtype, size, radix, width = powers_of_two.arguments
    x = uniform(run, (3, 12, size), INT, -3, 4).astype(dtype)
    between, out = run.output(x.shape, dtype), run.output(x.shape, dtype)
    run.launch(powers_of_two, x, between, 1.0, groups=(1, 36), group_size=size // radix)
    pairs = [[[1.0, 1.0], [1.0, -1.0]]] * (size.bit_length() - 1)
    run.check(between, wide(x) @ functools.reduce(np.kron, pairs))
    run.launch(twelve, between, out, 0.125, groups=(1, 3), group_size=size // width)
    check_product(run, out, paley_matrix() / 8, between)


def families():
    real = functools.partial(fft_kernel, "fft", 60, 5, [6, 5, 2])
    step = functools.partial(fft_kernel, "four_step_fft", least=4)
    hadamard = functools.partial(kernel, before=paley_product())
    rader = fft_kernel("rader_fft", 34, 4, [2], rader_steps=[4, 4])
    bluestein = fft_kernel("bluestein_fft", 128, 4, [4, 4, 4, 2], inverse=True)
    with_table = fft_kernel("bluestein_fft", 4096, 8, [8] * 4, has_table=True)
    twiddles = kernel("fft.h:generate_bluestein_twiddles")
    return {
        "fft_radix": [
            Case(check_radix, fft_kernel("fft", 105, 5, [7, 5, 3], inverse=True), 105),
            Case(check_radix, fft_kernel("fft", 1144, 11, [13, 11, 8]), 1144),
        ],
        "fft_real": [
            Case(
                check_real,
                real(types=("float", "float2")),
                real(types=("float2", "float"), inverse=True),
                60,
            )
        ],
        "fft_rader": [Case(check_rader, rader, 34, 17, 3)],
        "fft_bluestein": [
            Case(check_bluestein, bluestein, 47, 128),
            Case(check_bluestein, with_table, 1031, 4096, twiddles),
        ],
        "fft_four_step": [
            Case(
                check_four_step,
                step(128, 4, [4, 4, 4, 2], 0, False),
                step(64, 4, [4, 4, 4], 1, False),
            )
        ],
        "hadamard": [
            Case(
                check_hadamard,
                hadamard("hadamard.h:hadamard_n", HALF, 512, 16, 4),
                hadamard("hadamard.h:hadamard_m", HALF, 512, 12, 4),
            )
        ],
    }

"""Operations that move values, or change their format."""

import numpy as np

from .formats import FORMATS, QUANTISED
from .launch import ceil_div, check, launch
from .tensors import poisoned, random, tensor


def get_rows(run):
    for type_ in ["bf16", *QUANTISED]:
        table, result = random(run, (2, 11, 768), type_), poisoned(run, (2, 7, 768))
        ids = tensor(run.rng.integers(0, 11, (2, 7)), "i32")
        threads = 768 // 16 if type_ in QUANTISED else 768
        launch(
            run,
            f"get_rows_{type_}",
            [table, ids, result],
            (7, 2),
            threads,
            ne00t=threads,
        )
        expected = np.take_along_axis(table.values, ids.values[..., None], axis=1)
        # ggml divides this format's scale by 16 as a half, which may be denormal.
        check(run, result, expected, 2e-5 if type_ == "q4_K" else 1e-6)


def on_grid(run, shape, type_):
    """Values that the format holds exactly, and the same off by under half a step."""
    low, high = {
        "q2_0": (-1, 1),
        "tq2_0": (-1, 1),
        "q4_0": (-8, 7),
        "q4_1": (3, 18),
        "q5_0": (-16, 15),
        "q5_1": (-5, 26),
        "q8_0": (-127, 127),
    }[type_]
    block = FORMATS[type_].block
    codes = run.rng.integers(low, high + 1, (np.prod(shape) // block, block))
    # A block's extremes set its step, so they get no noise.
    codes[:, :2] = low, high
    codes = run.rng.permuted(codes, axis=1)
    noise = run.rng.uniform(-0.4, 0.4, codes.shape) * (codes > low) * (codes < high)
    steps = run.rng.integers(1, 256, (len(codes), 1)) / 256
    return (codes * steps).reshape(shape), ((codes + noise) * steps).reshape(shape)


def quantise(run):
    shape = (2, 3, 768)
    for type_ in ["q2_0", "tq2_0", "q4_0", "q4_1", "q5_0", "q5_1", "q8_0"]:
        exact, noisy = on_grid(run, shape, type_)
        result, blocks = poisoned(run, shape, type_), 768 // FORMATS[type_].block
        launch(
            run,
            f"cpy_f32_{type_}",
            [tensor(noisy), result],
            result.rows,
            blocks,
            nk0=blocks,
        )
        run.check(result.values, exact)


def convert(run):
    cases = [("f32", "f16"), ("f32", "bf16"), ("f32", "i32"), ("q4_1", "f16")]
    for source, target in cases:
        x, result = (
            random(run, (2, 3, 224), source, 10),
            poisoned(run, (2, 3, 224), target),
        )
        threads = 224 // 16 if source in QUANTISED else 224
        launch(run, f"cpy_{source}_{target}", [x, result], x.rows, threads, nk0=threads)
        if target == "i32":
            run.check(result.values, np.trunc(x.values))
        else:
            # Half a unit in the last place.
            share = {"f16": 2.0**-11, "bf16": 2.0**-8}[target]
            run.check(result.values, x.values, rtol=share, atol=2.0**-25)


def set_rows(run):
    for index_type, type_ in [("i64", "f16"), ("i32", "q8_0"), ("i64", "tq2_0")]:
        shape, blocks = (2, 7, 512), 512 // FORMATS[type_].block
        if type_ in QUANTISED:
            exact, given = on_grid(run, shape, type_)
        else:
            exact = given = random(run, shape, type_).values
        table = random(run, (2, 11, 512), type_)
        expected, ids = table.values, run.rng.permutation(11)[:7]
        expected[:, ids] = exact
        tensors = [tensor(given), tensor(ids, index_type), table]
        together = max(1, 32 // blocks)
        grid = (ceil_div(7, together), 2), (blocks, together)
        launch(run, f"set_rows_f32_{index_type}_{type_}", tensors, *grid, nk0=blocks)
        run.check(table.values, expected)


def concat(run):
    a, b = random(run, (2, 5, 33), "f16"), random(run, (2, 5, 44), "f16")
    result = poisoned(run, (2, 5, 77), "f16")
    launch(run, "concat_f16", [a, b, result], (2, 2), (77, 3), dim=0, nc0=1)
    run.check(result.values, np.concatenate([a.values, b.values], axis=2))

    a, b = random(run, (2, 3, 96), "q5_1"), random(run, (2, 4, 96), "q5_1")
    result = poisoned(run, (2, 7, 96), "q5_1")
    fields = {"ne00": 3, "ne10": 3, "ne0": 3, "dim": 1, "nc0": 1}
    launch(run, "concat_q5_1", [a, b, result], (1, 2), (3, 7), **fields)
    run.check(result.values, np.concatenate([a.values, b.values], axis=1))


def rearrange(run, name, x, expected, constants=None, **fields):
    result = poisoned(run, expected.shape, x.type)
    size = min(expected.shape[-1], 64)
    launch(run, name, [x, result], result.rows, size, None, constants, **fields)
    run.check(result.values, expected)


def pad(run):
    x, widths = random(run, (2, 5, 77)), [(1, 0), (2, 3), (5, 8)]
    for mode in "constant", "wrap":
        expected, constants = (
            np.pad(x.values, widths, mode),
            {"circular": mode == "wrap"},
        )
        rearrange(run, "pad_f32", x, expected, constants, lp0=5, lp1=2, lp2=1)
    expected = np.pad(x.values, [(0, 0), (0, 0), (5, 8)], "reflect")
    rearrange(run, "pad_reflect_1d_f32", x, expected, p0=5, p1=8)


def repeat_and_roll(run):
    x = random(run, (2, 5, 33))
    rearrange(run, "repeat_f32", x, np.tile(x.values, (2, 3, 1, 3)))
    expected = np.roll(x.values, (1, -2, 7), axis=(0, 1, 2))
    rearrange(run, "roll_f32", x, expected, s0=7, s1=-2, s2=1)


def triangles(run):
    # It declares its result const, and writes it through a cast.
    x = random(run, (2, 37, 37), "bf16")
    rearrange(run, "tri_bf16_1", x, np.triu(x.values, 1))
    x, result = random(run, (2, 1, 37)), poisoned(run, (2, 37, 37))
    launch(run, "diag_f32", [x, result], result.rows, 32)
    run.check(result.values, x.values * np.eye(37))


FAMILIES = [
    get_rows,
    quantise,
    convert,
    set_rows,
    concat,
    pad,
    repeat_and_roll,
    triangles,
]

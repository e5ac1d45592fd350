"""Operations on each element by itself."""

import math

import numpy as np

from .headers import macro
from .launch import ceil_div, check, launch
from .tensors import poisoned, random, tensor

SHAPE = (2, 3, 308)
erf = np.vectorize(math.erf)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def exact_gelu(x):
    return x / 2 * (1 + erf(x / np.sqrt(2)))


def unary(run):
    cases = [
        ("GELU", "f32", 1, gelu),
        ("GELU_ERF", "f32", 4, exact_gelu),
        ("SOFTPLUS", "f32", 4, lambda x: np.logaddexp(0, x)),
        ("LEAKY_RELU", "f16", 4, lambda x: np.maximum(x, x / 4)),
        ("HARDSWISH", "f16", 1, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
        ("SGN", "bf16", 4, np.sign),
        ("ELU", "bf16", 1, lambda x: np.where(x > 0, x, np.expm1(x))),
    ]
    for operation, type_, lanes, reference in cases:
        x, result = random(run, SHAPE, type_, 2), poisoned(run, SHAPE, type_)
        name = f"unary_{type_}_{type_}{'_4' if lanes == 4 else ''}"
        width, constants = (
            SHAPE[-1] // lanes,
            {"op": macro(f"OP_UNARY_NUM_{operation}")},
        )
        grid = (ceil_div(width, 256) * 3, 2), min(width, 256)
        launch(
            run,
            name,
            [x, result],
            *grid,
            None,
            constants,
            ne00=width,
            ne0=width,
            slope=0.25,
        )
        check(run, result, reference(x.values), 2e-6)


def binary(run):
    """The second operand repeats along every axis."""
    cases = [
        (0, "f32", 1, np.add),
        (3, "f32", 4, np.divide),
        (2, "f16", 4, np.multiply),
    ]
    for operation, type_, lanes, reference in cases:
        a, result = random(run, SHAPE, type_), poisoned(run, SHAPE, type_)
        b = random(run, (3, 44), type_)
        name = f"bin_fuse_{type_}_{type_}_{type_}{'_4' if lanes == 4 else ''}"
        fields = {"ne00": 308 // lanes, "ne0": 308 // lanes, "ne10": 44 // lanes}
        launch(run, name, [a, b, result], a.rows, 64, None, {"op": operation}, **fields)
        check(run, result, reference(a.values, np.tile(b.values, 7)), 1e-8)

    a, b, result = random(run, SHAPE), random(run, (5, 308)), poisoned(run, SHAPE)
    ids = tensor(run.rng.integers(0, 5, SHAPE[:2]), "i32")
    launch(run, "add_id", [a, b, ids, result], a.rows, 308)
    check(run, result, a.values + b.values[ids.values], 0)


def glu(run):
    def limited(gate, up):
        return np.minimum(gate, 1.5), np.clip(up, -1.5, 1.5)

    def swiglu(gate, up, alpha=1):
        return gate * sigmoid(alpha * gate) * up

    cases = {
        "reglu_f16": lambda gate, up: np.maximum(gate, 0) * up,
        "geglu_f32": lambda gate, up: gelu(gate) * up,
        "geglu_erf_f32": lambda gate, up: exact_gelu(gate) * up,
        "geglu_quick_f16": lambda gate, up: swiglu(gate, up, 1.702),
        "swiglu_f32": swiglu,
        "swiglu_clamp_f32": lambda gate, up: swiglu(*limited(gate, up)),
        "swiglu_oai_f32": lambda gate, up: swiglu(
            np.minimum(gate, 1.5), np.clip(up, -1.5, 1.5) + 1, 1.25
        ),
    }
    for name, reference in cases.items():
        x, result = (
            random(run, (5, 2 * 333), name[-3:], 2),
            poisoned(run, (5, 333), name[-3:]),
        )
        launch(run, name, [x, x, result], (2, 5), 256, i10=333, alpha=1.25, limit=1.5)
        check(run, result, reference(*np.split(x.values, 2, axis=1)), 2e-6)


def snake(run):
    x, result = random(run, (5, 77), "f16"), poisoned(run, (5, 77), "f16")
    a, b = random(run, (5, 1)), random(run, (5, 1))
    launch(run, "snake_f16", [x, a, b, result], 2, 256, T=77, C=5)
    check(run, result, x.values + b.values * np.sin(a.values * x.values) ** 2)


def training(run):
    n, grid = 1031, (2, 1024)
    x, gradient, result = random(run, [n]), random(run, [n]), poisoned(run, [n])
    g, s = gradient.values, sigmoid(x.values)
    launch(run, "silu_back_f32", [gradient, x, result], *grid, ne=n)
    check(run, result, g * (s + x.values * s * (1 - s)))

    expected = x.values * (1 - 0.25 * 0.5) - 0.25 * g
    launch(run, "opt_step_sgd_f32", [x, gradient, tensor([0.25, 0.5])], *grid, np=n)
    check(run, x, expected)

    mean, square = random(run, [n]), tensor(run.rng.uniform(0.5, 2, n))
    m, v = 0.75 * mean.values + 0.25 * g, 0.875 * square.values + 0.125 * g * g
    expected = x.values * (1 - 0.25 * 0.5) - 0.25 * 2 * m / (np.sqrt(3 * v) + 0.0625)
    settings = tensor([0.25, 0.75, 0.875, 0.0625, 0.5, 2, 3])
    launch(
        run, "opt_step_adamw_f32", [x, gradient, mean, square, settings], *grid, np=n
    )
    for actual, wanted in [(x, expected), (mean, m), (square, v)]:
        check(run, actual, wanted)


def embeddings(run):
    steps, result = poisoned(run, [7]), poisoned(run, (7, 77))
    launch(run, "arange_f32", [steps], 1, 7, start=1.5, step=2.25)
    run.check(steps.values, 1.5 + 2.25 * np.arange(7))
    launch(
        run, "timestep_embedding_f32", [steps, result], 7, 38, dim=77, max_period=10000
    )
    angles = steps.values[:, None] * 10000 ** (-np.arange(38) / 38)
    check(run, result, np.hstack([np.cos(angles), np.sin(angles), np.zeros((7, 1))]))


FAMILIES = [unary, binary, glu, snake, training, embeddings]

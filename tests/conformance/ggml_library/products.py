"""Matrix products, with weights in every format."""

import numpy as np

from .constants import DEPTH, rule_for
from .formats import FORMATS, QUANTISED
from .headers import macro
from .launch import ceil_div, geometry, launch, padded
from .tensors import poisoned, random, tensor

# Errors, as shares of the root of the sum of a dot product's squared terms.
IN_FLOAT, IN_HALF = 3e-5, 4e-3
# Threadgroup memory, which holds partial sums or a code book.
VECTOR_MEMORY = {
    "iq2_xxs": 256 * 8 + 128,
    "iq2_xs": 512 * 8 + 128,
    "iq3_xxs": 256 * 4 + 128,
    "iq3_s": 512 * 4,
    "iq4_nl": 128,
    "iq4_xs": 128,
    **dict.fromkeys(["f32", "f16", "bf16", "q8_0"], 256),
    **dict.fromkeys(["q4_0", "q4_1", "q5_0", "q5_1", "mxfp4", "iq2_s"], 0),
}


def check_sums(run, result, weights, x, error, addend=0):
    """The last axes are summed over, and the others broadcast."""
    expected = np.einsum("...k,...k", weights, x) + addend
    spread = np.sqrt(np.einsum("...k,...k", weights**2, x**2))
    run.check(result.values, expected, atol=error * spread)


class Product:
    """Four matrices of activations, times two of weights."""

    def __init__(self, run, type_, rows, columns, depth=DEPTH, x_type="f32"):
        self.run, self.rows, self.columns = run, rows, columns
        self.weights = random(run, (2, rows, depth), type_, spare_rows=32)
        self.x = random(run, (4, columns, depth), x_type)
        self.result = poisoned(run, (4, columns, rows))
        self.tensors = [self.weights, self.x, self.result]
        self.fields = geometry(*self.tensors) | {"r2": 2, "r3": 1}

    def groups(self, rows, columns):
        return ceil_div(self.rows, rows), ceil_div(self.columns, columns), 4

    def launch(self, name, groups, simd_groups, memory=None, constants=None, **fields):
        size, fields = (32, simd_groups), self.fields | fields
        launch(self.run, name, self.tensors, groups, size, memory, constants, **fields)

    def check(self, error, addend=0):
        weights = np.repeat(self.weights.values, 2, axis=0)[:, None]
        x = self.x.values[:, :, None]
        check_sums(self.run, self.result, weights, x, error, addend)


def vector_tiling(name, type_):
    """Rows for a SIMD group, rows for a group, and SIMD groups."""
    simd_groups = rule_for(f"kernel_{name}")[1]["nsg"]
    if type_ not in QUANTISED or type_ == "q8_0":
        # These SIMD groups share their rows.
        return 2, 2, simd_groups
    rows = macro(f"N_R0_{type_.upper()}")
    return rows, rows * simd_groups, simd_groups


def multiply_vectors(run, type_, x_type="f32", suffix="", depth=DEPTH):
    name = f"mul_mv_{type_}_{x_type}{suffix}"
    product = Product(run, type_, 37, 1, depth, x_type)
    nr0, rows, simd_groups = vector_tiling(name, type_)
    memory = VECTOR_MEMORY.get(type_)
    product.launch(name, product.groups(rows, 1), simd_groups, memory, nr0=nr0)
    product.check(IN_FLOAT)


def mul_mv_float(run):
    multiply_vectors(run, "f16", depth=1283)
    multiply_vectors(run, "f32", suffix="_4", depth=1284)
    # Terms past the last whole 32 would be rounded to bfloat.
    multiply_vectors(run, "bf16", "bf16", "_4")
    product = Product(run, "f16", 37, 3, depth=19)
    product.launch("mul_mv_f16_f32_short", product.groups(32, 1), 1, nr0=32)
    product.check(IN_FLOAT)


def mul_mv_small_blocks(run):
    for type_ in QUANTISED:
        if FORMATS[type_].block < 256:
            multiply_vectors(run, type_)


def mul_mv_k_blocks(run):
    for type_ in ["q2_K", "q3_K", "q4_K", "q5_K", "q6_K", "tq2_0"]:
        multiply_vectors(run, type_)


def mul_mv_code_books(run):
    for type_ in QUANTISED:
        if type_.startswith("iq") and FORMATS[type_].block == 256:
            multiply_vectors(run, type_)


def mul_mv_ext(run):
    for type_, columns, tile in [("f16", 2, 2), ("q5_0", 6, 3), ("q4_K", 7, 4)]:
        product = Product(run, type_, 37, columns)
        product.launch(f"mul_mv_ext_{type_}_f32_r1_{tile}", product.groups(8, tile), 2)
        # A sixteenth of q4_K's scale is rounded to half.
        product.check(IN_HALF if type_ == "q4_K" else IN_FLOAT)


def mul_mv_mma(run):
    cases = [("q4_0", 2, 2), ("q8_0", 1, 1), ("q5_K", 1, 2), ("q6_K", 4, 1)]
    for type_, row_tiles, column_tiles in cases:
        name = f"mul_mv_mma_{type_}_f32_nt{row_tiles}_rt{column_tiles}"
        simd_groups = rule_for(f"kernel_{name}")[1]["nsg"]
        product = Product(run, type_, 37, 8 * column_tiles - 3)
        addend = random(run, product.result.shape, scale=100)
        product.tensors.append(addend)
        groups = product.groups(8 * row_tiles, 8 * column_tiles)
        product.launch(
            name, groups, simd_groups, 256 * simd_groups * row_tiles * column_tiles
        )
        product.check(IN_HALF, addend.values)


def multiply_matrices(run, type_, x_type="f32", rows=76, depth=512):
    product = Product(run, type_, rows, 45, depth, x_type)
    row_groups, column_groups, batches = product.groups(64, 32)
    groups, constants = (column_groups, row_groups, batches), {"bc_inp": depth % 32 > 0}
    product.launch(f"mul_mm_{type_}_{x_type}", groups, 4, 8192, constants)
    product.check(IN_HALF)


def mul_mm_float(run):
    multiply_matrices(run, "f16", depth=131)
    multiply_matrices(run, "bf16", "bf16")


def mul_mm_quantised(run):
    for type_ in ["q4_0", "q8_0", "q4_K", "q6_K", "iq3_s"]:
        multiply_matrices(run, type_)
    multiply_matrices(run, "q5_1", "f16")
    # Rows of the result are stored as float4s, wherever they start.
    multiply_matrices(run, "q4_0", rows=77)


def mixture(run, type_, experts, used, tokens, rows, depth):
    weights = random(run, (experts, rows, depth), type_, spare_rows=32)
    x = random(run, (tokens, used, depth))
    ids = tensor([run.rng.permutation(experts)[:used] for _ in range(tokens)], "i32")
    return weights, x, ids, poisoned(run, (tokens, used, rows))


def mul_mv_id(run):
    for type_ in ["q4_K", "mxfp4"]:
        name = f"mul_mv_id_{type_}_f32"
        weights, x, ids, result = mixture(run, type_, 5, 2, 3, 37, DEPTH)
        nr0, rows, simd_groups = vector_tiling(name, type_)
        fields = geometry(weights, x, result) | {"nei0": 2, "nei1": 3, "nbi1": 8}
        grid = (ceil_div(37, rows), 1, 2 * 3), (32, simd_groups)
        launch(run, name, [weights, x, result, ids], *grid, 0, nr0=nr0, **fields)
        chosen = weights.values[ids.values]
        check_sums(run, result, chosen, x.values[:, :, None], IN_FLOAT)


def mul_mm_id(run):
    experts, used, tokens, rows = 32, 4, 41, 76
    weights, x, ids, result = mixture(run, "q8_0", experts, used, tokens, rows, 96)
    # One expert gets more than a tile of tokens, and some slots get none.
    choices = ids.values
    choices[:, 0], choices[::7, 2] = 3, -1
    ids = tensor(choices, "i32")
    tiles = ceil_div(used * tokens, 32) + experts - 1
    table = poisoned(run, [1 + 3 * tiles], "i32")
    slots = poisoned(run, [used * tokens + experts], "i32")
    fields = geometry(weights, x, ids, result) | {"r2": 1, "r3": 1}
    memory = padded(experts * (8 + 2 * used), 16)
    name = f"mul_mm_id_map0_ne20_{used}"
    launch(run, name, [ids, table, slots], 1, experts, memory, **fields)
    launch(run, "mul_mm_id_zero", [ids, result], (used, tokens), 32, **fields)
    tensors, groups = [weights, x, table, slots, result], (tiles, ceil_div(rows, 64))
    launch(run, "mul_mm_id_q8_0_f32", tensors, groups, 128, 8192, **fields)
    chosen = weights.values[choices] * (choices >= 0)[..., None, None]
    check_sums(run, result, chosen, x.values[:, :, None], IN_HALF)


def solve_tri(run):
    n, k = 45, 11
    a = tensor(np.tril(run.normal((3, n, n), scale=0.2)) + 2 * np.eye(n))
    b, result = random(run, (3, n, k)), poisoned(run, (3, n, k))
    memory = padded(n, 32) * 8 * 4
    launch(run, "solve_tri_f32", [a, b, result], (ceil_div(k, 8), 3), (32, 8), memory)
    run.check(result.values, np.linalg.solve(a.values, b.values), 1e-5, 1e-5)


def fwht(run):
    """The fast Walsh-Hadamard transform, by a SIMD group or a whole group."""
    for type_, n, groups, size in [("f32", 128, 3, 64), ("f16", 1024, 5, 256)]:
        x, result = random(run, (5, n), type_), poisoned(run, (5, n))
        launch(run, f"fwht_{type_}_{n}", [x, result], groups, size, nrows=5)
        matrix = np.ones((1, 1))
        while len(matrix) < n:
            matrix = np.kron([[1, 1], [1, -1]], matrix)
        run.check(result.values, x.values @ matrix / np.sqrt(n), atol=1e-5)


FAMILIES = [
    mul_mv_float,
    mul_mv_small_blocks,
    mul_mv_k_blocks,
    mul_mv_code_books,
    mul_mv_ext,
    mul_mv_mma,
    mul_mm_float,
    mul_mm_quantised,
    mul_mv_id,
    mul_mm_id,
    solve_tri,
    fwht,
]

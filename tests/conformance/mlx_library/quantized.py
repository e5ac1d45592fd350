"""Products with quantised weights, and the conversions to and from them."""

import numpy as np

from .cases import Case, ceil_div, check_product, launch_by_name, uniform
from .gemm import UNALIGNED, experts_of_rows
from .headers import kernel
from .quantized_formats import Weights, element_type, scale_type, unpacked
from .types import BFLOAT, FLOAT, HALF, INT, UINT, epsilon, wide

BATCH = 3
X_INDICES, W_INDICES = np.array([[2, 0, 2], [1, 2, 0]], UINT)
# Unread, as no instance here has a global scale.
NO_SCALE = {"global_scale": np.full(1, np.nan, FLOAT)}


class Product:
    """Batches of x, which is M by K, and of weights, which act as K by N."""

    def __init__(self, run, instance, m, n, k, is_transposed=True):
        self.run, self.instance, self.dtype = run, instance, instance.arguments[0]
        # The kernels add up to eight of these in their own type, which is then exact.
        self.x = (uniform(run, (BATCH, m, k), INT, -16, 17) / 8).astype(self.dtype)
        # One matrix more, since qmv_quad reads the scales of rows past the last.
        shape = (BATCH + 1, n, k) if is_transposed else (BATCH + 1, k, n)
        w = Weights(run, instance, shape)
        self.w = (w.values.swapaxes(1, 2) if is_transposed else w.values)[:BATCH]
        self.arguments = {
            **{"x": self.x, "w": w.data.view(UINT), "scales": w.scales},
            **{"biases": w.biases, **NO_SCALE},
            **{"M": m, "N": n, "K": k, "in_vec_size": k, "out_vec_size": n},
            **{"x_batch_ndims": 1, "x_shape": self.x.shape, "x_strides": [m * k]},
            **{
                "w_batch_ndims": 1,
                "w_shape": [BATCH],
                "w_strides": [w.data[0].size // 4],
            },
            **{"s_strides": [w.scales[0].size], "b_strides": [w.scales[0].size]},
            **{"lhs_indices": X_INDICES, "rhs_indices": W_INDICES, "batch_ndims": 1},
            **{"batch_shape": [BATCH], "lhs_strides": [1], "rhs_strides": [1]},
        }

    def launch(self, groups, group_size, **changes):
        grid = {"groups": groups, "group_size": group_size}
        launch_by_name(self.run, self.instance, self.arguments | changes, **grid)


def check_batch(run, instance, sizes, tiles, group_size, batch):
    """`tiles` counts the groups for one matrix."""
    is_transposed = "qvm" not in instance.function and "qmm_n" not in instance.function
    p = Product(run, instance, *sizes, is_transposed)
    y = run.output((batch, *sizes[:2]), p.dtype)
    p.launch((*tiles, batch), group_size, y=y)
    if "gather" in instance.function:
        check_product(run, y, p.x[X_INDICES], p.w[W_INDICES])
    else:
        check_product(run, y, p.x[:batch], p.w[:batch])


def check_parts(run, y, p, step):
    for index, part in enumerate(y):
        span = slice(index * step, (index + 1) * step)
        check_product(run, part, p.x[0, :, span], p.w[0, span])


def check_split_vectors(run, instance):
    m, n, k, parts = 2, 192, 331, instance.arguments[3]
    p, step = Product(run, instance, m, n, k, False), ceil_div(k, parts)
    y = run.output((parts, m, n), p.dtype)
    strides = {
        name: [p.arguments[name][0] // k * step]
        for name in ("w_strides", "s_strides", "b_strides")
    }
    p.launch(
        (m, n // 64, parts),
        (32, 2),
        y=y,
        in_vec_size=step,
        final_block_size=k - step * (parts - 1),
        x_shape=[parts, m, step],
        x_strides=[step],
        **strides,
    )
    check_parts(run, y, p, step)


def check_split_matrices(run, instance):
    m, n, step = 21, 45, 128
    p, y = Product(run, instance, m, n, 2 * step), run.output((2, m, n))
    p.launch(
        (2, 1, 2),
        (32, 2, 2),
        y=y,
        k_partition_size=step,
        split_k_partition_stride=m * n,
    )
    check_parts(run, y, p, step)


def check_experts(run, instance):
    m, n = 53, 45
    p, y = Product(run, instance, m, n, 128), run.output((m, n), instance.arguments[0])
    experts, offsets = experts_of_rows(run, m, BATCH)
    groups = (ceil_div(n, 32), ceil_div(m, 16) + BATCH)
    p.launch(groups, (32, 2), y=y, offsets=offsets, num_groups=BATCH)
    check_product(run, y, p.x[0][:, None], p.w[experts])


def check_dequantize(run, instance):
    dtype, _, bits, _ = instance.arguments
    w, out = Weights(run, instance, (7, 384)), run.output((7, 384), dtype)
    values = {"w": w.data, "scales": w.scales, "biases": w.biases, "out": out}
    per_thread = 8 // np.gcd(8, bits)
    launch_by_name(
        run, instance, values | NO_SCALE, threads=out.size // int(per_thread)
    )
    run.check(out, w.values)


def check_affine_quantize(run, instance):
    """The value of most magnitude is a code's, and so is zero."""
    dtype, group_size, bits, _ = instance.arguments
    w, top = run.normal((21, group_size), dtype), (1 << bits) - 1
    data = run.output((21, group_size * bits // 8), np.uint8)
    scales, biases = run.output((21, 1), dtype), run.output((21, 1), dtype)
    run.launch(instance, w, data, scales, biases, groups=7, group_size=96)
    w = wide(w)
    edge = np.take_along_axis(w, abs(w).argmax(1)[:, None], 1)
    step = -edge / np.round(abs(edge) * top / np.ptp(w, axis=1, keepdims=True))
    run.check(biases, edge)
    run.check(scales, step, epsilon(dtype))
    run.check(unpacked(data, bits), np.clip((w - edge) / step, 0, top), atol=0.5001)


def check_fp_quantize(run, quantize, round_trip):
    dtype, group_size, bits, _ = quantize.arguments
    w, grid = run.normal((42, group_size), dtype), {"groups": 21 * group_size // 16}
    grid["group_size"] = 32
    scales = abs(wide(w)).max(1, keepdims=True) / (6 if bits == 4 else 448)
    if group_size == 32:
        scales = 2 ** np.ceil(np.log2(scales))
    scales = scales.astype(scale_type(group_size))
    elements = wide((wide(w) / wide(scales)).astype(element_type(bits)))

    data = run.output((42, group_size * bits // 8), np.uint8)
    codes = run.output(scales.shape, np.uint8)
    run.launch(quantize, w, data, codes, *NO_SCALE.values(), **grid)
    run.check(codes, scales.view(np.uint8))
    run.check(unpacked(data, bits).view(element_type(bits)), elements)
    out = run.output(w.shape, dtype)
    run.launch(round_trip, w, *NO_SCALE.values(), out, **grid)
    run.check(out, elements * wide(scales))


def maker(prefix):
    header = "quantized.h" if prefix == "affine" else "fp_quantized.h"
    return lambda name, *a, **constants: kernel(
        f"{header}:{prefix}_{name}", *a, **constants
    )


def product_families(prefix, common, second, third, lanes):
    """The formats are a type, a group size and bits. `common` has 4 bits."""
    make = maker(prefix)

    def case(name, arguments, sizes, tiles, group_size=(32, 2), batch=BATCH):
        return Case(
            check_batch, make(name, *arguments), sizes, tiles, group_size, batch
        )

    def tiled(name, layout, sizes, is_batched):
        tiles = ceil_div(sizes[1], 32), ceil_div(sizes[0], 32)
        return case(name, (*layout, False, False, is_batched), sizes, tiles, (32, 2, 2))

    wide_tiles = (2, ceil_div(37, 64 // lanes))
    return {
        f"{prefix}_qmv": [
            case("qmv", (*third, False, True), (2, 37, 384), (2, 5)),
            case("qmv_fast", (*common, False, True, True), (2, 37, 1024), (2, 5)),
            case("qmv_quad", (*common, 128, True), (2, 70, 128), (2, 2), 32),
            case("qmv_wide", (*second, 3, lanes, True), (5, 37, 384), wide_tiles),
            case("qmv_mma", (*common, 4, 16, 1), (7, 48, 640), (3, 1), (32, 4), 1),
        ],
        f"{prefix}_qvm": [
            case("qvm", (*second, False, True), (2, 128, 77), (2, 4)),
            Case(check_split_vectors, make("qvm_splitk", *common, 8)),
        ],
        f"{prefix}_qmm": [
            tiled("qmm_t", third, (45, 37, 128), True),
            tiled("qmm_n", second, (45, 128, 96), True),
            Case(check_split_matrices, make("qmm_t_splitk", *common, *[False] * 3)),
        ],
        f"{prefix}_gather_qmm": [
            case("gather_qmv", (*second, False), (2, 37, 384), (2, 5)),
            case("gather_qmv_fast", (*common, False), (2, 40, 512), (2, 5)),
            case("gather_qvm", (*third, False), (2, 128, 77), (2, 4)),
            tiled("gather_qmm_t", second, (45, 37, 128), False),
            tiled("gather_qmm_n", common, (45, 128, 96), False),
            Case(
                check_experts, make("gather_qmm_rhs", *third, False, True, **UNALIGNED)
            ),
        ],
    }


def families():
    affine, fp = maker("affine"), maker("fp")
    mxfp4, mxfp8, nvfp4 = (HALF, 32, 4), (BFLOAT, 32, 8), (FLOAT, 16, 4)
    return {
        **product_families(
            "affine", (HALF, 64, 4), (BFLOAT, 32, 6), (FLOAT, 128, 3), 8
        ),
        **product_families("fp", mxfp4, mxfp8, nvfp4, 16),
        "affine_quantize": [
            Case(check_affine_quantize, affine("quantize", HALF, 64, 4, False)),
            Case(check_affine_quantize, affine("quantize", FLOAT, 128, 5, False)),
            Case(check_dequantize, affine("dequantize", BFLOAT, 64, 3, False)),
        ],
        "fp_quantize": [
            *(
                Case(
                    check_fp_quantize,
                    fp("quantize", *each, False),
                    fp("quantize_dequantize", *each, False),
                )
                for each in (mxfp8, nvfp4)
            ),
            Case(check_dequantize, fp("dequantize", *mxfp4, False)),
        ],
    }

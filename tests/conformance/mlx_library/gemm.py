"""The steel matrix products: fused, split, gathered, segmented and masked."""

import struct

import numpy as np

from .cases import Case, ceil_div, check_product, check_sum, launch_by_name
from .headers import kernel
from .types import BFLOAT, BOOL, FLOAT, HALF, UINT, wide

M, N, K = 77, 91, 101
UNALIGNED = {"align_M": False, "align_N": False, "align_K": False}


class Product:
    """Batches of operands, stored as the kernel's template arguments say."""

    def __init__(self, run, instance, batch=1, skipped_arguments=0):
        self.run, self.instance = run, instance
        self.dtype = instance.arguments[0]
        tile = instance.arguments[1 + skipped_arguments :]
        self.bm, self.bn, self.bk, wm, wn, flips_a, flips_b = tile[:7]
        self.a = run.normal((batch, M, K), self.dtype)
        self.b = run.normal((batch, K, N), self.dtype)
        self.stored = {
            "A": self.a.swapaxes(1, 2).copy() if flips_a else self.a,
            "B": self.b.swapaxes(1, 2).copy() if flips_b else self.b,
        }
        self.tiles = ceil_div(N, self.bn), ceil_div(M, self.bm)
        leading = [each.shape[2] for each in self.stored.values()]
        self.sizes = [M, N, K, *leading, N, *self.tiles]
        self.group_size = (32, wn, wm)

    def parameters(self, stride_a=M * K, stride_b=K * N):
        last = [0, K // self.bk, 1]
        return struct.pack("8i3q3i0q", *self.sizes, stride_a, stride_b, M * N, *last)

    def launch(self, groups, **values):
        values = {"params": self.parameters(), **self.stored, **values}
        grid = {"groups": groups, "group_size": self.group_size}
        launch_by_name(self.run, self.instance, values, **grid)


def check_scaled(run, out, p, c):
    """Against 0.5 a b - 2 c."""
    a, b, c = wide(p.a), wide(p.b), wide(c)
    check_sum(run, out, a @ b / 2 - 2 * c, (abs(a) @ abs(b)).max())


def check_fused(run, instance):
    p = Product(run, instance, batch=2)
    # A spare matrix, since the kernel reads the rows of C up to a whole tile.
    c, out = run.normal((3, M, N), p.dtype), run.output((2, M, N), p.dtype)
    scaling = struct.pack("2iq2f", N, 1, M * N, 0.5, -2)
    p.launch((*p.tiles, 2), C=c, D=out, addmm_params=scaling)
    if dict(instance.constants)["do_axpby"]:
        check_scaled(run, out, p, c[:2])
    else:
        check_product(run, out, p.a, p.b)


def check_split(run, instance, add, add_and_scale):
    p, parts = Product(run, instance, skipped_arguments=1), 2
    steps, partial = K // p.bk // parts, run.output((parts, M, N))
    sizes = struct.pack("13i", *p.sizes, parts, M * N, steps * p.bk, 0, steps)
    p.launch((*p.tiles, parts), C=partial, params=sizes)
    out = run.output((M, N), p.dtype)
    run.launch(add, partial, out, parts, M * N, N, threads=(N, M))
    check_product(run, out, p.a, p.b)
    c, out = run.normal((M, N), p.dtype), run.output((1, M, N), p.dtype)
    scaling = [c, N, 1, 0.5, -2.0]
    run.launch(add_and_scale, partial, out, parts, M * N, N, *scaling, threads=(N, M))
    check_scaled(run, out, p, c)


def check_gathered(run, instance):
    p = Product(run, instance, batch=3)
    left, right = np.array([[2, 0, 1, 2], [1, 1, 2, 0]], UINT)
    out = run.output((4, M, N), p.dtype)
    arguments = [*p.stored.values(), left, right, out, p.parameters(1, 1)]
    arguments += [[4], [1], [1], 1, [3], [M * K], 1, [3], [K * N]]
    run.launch(instance, *arguments, groups=(*p.tiles, 4), group_size=p.group_size)
    check_product(run, out, p.a[left], p.b[right])


def experts_of_rows(run, rows, experts):
    """Sorted, with one expert that has no row; and where each expert's rows start."""
    choices = np.sort(run.rng.choice(np.delete(np.arange(experts), 1), rows))
    return choices, np.searchsorted(choices, np.arange(experts)).astype(np.int32)


def check_experts(run, instance):
    p, out = Product(run, instance, batch=4), run.output((M, N), instance.arguments[0])
    experts, offsets = experts_of_rows(run, M, 4)
    p.launch((p.tiles[0], p.tiles[1] + 4), offsets=offsets, C=out, num_groups=4)
    check_product(run, out, p.a[0][:, None], p.b[experts])


def check_segmented(run, instance):
    p, segments = Product(run, instance), np.array([[0, 37], [37, 37], [30, K]], UINT)
    out = run.output((3, M, N), p.dtype)
    p.launch((*p.tiles, 3), segments=segments, C=out)
    for each, (start, end) in zip(out, segments, strict=True):
        check_product(run, each, p.a[0, :, start:end], p.b[0, start:end])


def block_mask(run, shape, block):
    """One flag for each block, of which one is off; and one for each element."""
    flags = np.ones([ceil_div(size, block) for size in shape], bool)
    flags.flat[run.rng.integers(flags.size)] = False
    return flags, flags[np.ix_(*(np.arange(size) // block for size in shape))]


def check_masked(run, instance, skipped_arguments):
    p = Product(run, instance, skipped_arguments=skipped_arguments)
    shapes = {"out_mask": (M, N), "lhs_mask": (M, K), "rhs_mask": (K, N)}
    flags, masks = zip(
        *(block_mask(run, s, p.bm) for s in shapes.values()), strict=True
    )
    out = run.output((M, N), p.dtype)
    p.launch(
        p.tiles,
        D=out,
        batch_shape=[1],
        batch_strides=[0] * 5,
        mask_strides=[stride for each in flags for stride in (1, each.shape[1])],
        **dict(zip(shapes, flags, strict=True)),
    )
    a, b = wide(p.a[0]) * masks[1], wide(p.b[0]) * masks[2]
    check_sum(run, out, a @ b * masks[0], (abs(a) @ abs(b)).max())


def steel(template, *arguments, **constants):
    header = "steel/gemm/kernels/steel_gemm_"
    return kernel(header + template.replace(":", ".h:"), *arguments, **constants)


def fused(*arguments, scales):
    constants = {"has_batch": False, "use_out_source": scales, "do_axpby": scales}
    return Case(check_fused, steel("fused:gemm", *arguments, **constants, **UNALIGNED))


def families():
    tile = (32, 32, 16, 2, 2)
    gathered = steel(
        "gather:gather_mm", HALF, *tile, True, False, has_batch=False, **UNALIGNED
    )
    experts = steel(
        "gather:gather_mm_rhs", BFLOAT, 16, 64, 16, 1, 2, False, True, **UNALIGNED
    )
    segmented = steel(
        "segmented:segmented_mm",
        *(FLOAT, *tile, False, False),
        segments_contiguous=True,
        align_M=False,
        align_N=False,
    )
    plain = (*tile, False, False, False, False)
    masked = "masked:block_masked_gemm"
    return {
        "gemm": [
            fused(HALF, 64, 64, 16, 2, 2, False, True, scales=False),
            fused(FLOAT, *tile, True, False, scales=True),
        ],
        "gemm_split_k": [
            Case(
                check_split,
                steel("splitk:gemm_splitk", BFLOAT, FLOAT, *plain),
                steel("splitk:gemm_splitk_accum", FLOAT, BFLOAT),
                steel("splitk:gemm_splitk_accum_axpby", FLOAT, BFLOAT),
            )
        ],
        "gemm_gather": [Case(check_gathered, gathered), Case(check_experts, experts)],
        "gemm_segmented": [Case(check_segmented, segmented)],
        "gemm_masked": [
            Case(check_masked, steel(masked, HALF, BOOL, BOOL, *plain), 2),
            Case(check_masked, steel(f"{masked}#2", FLOAT, *plain, True), 0),
        ],
    }

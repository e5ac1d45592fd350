"""Convolutions, pooling and resampling."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .launch import ceil_div, check, geometry, launch, padded
from .tensors import poisoned, random

# Stride, padding and dilation for each axis, the last being ggml's first.
STEPS = [(1, 1, 1), (2, 1, 1), (3, 2, 2)]


def step_fields(steps):
    return {
        f"{name}{axis}": value
        for axis, step in enumerate(reversed(steps))
        for name, value in zip("spd", step, strict=True)
    }


def windows(x, kernel_shape, steps, fill=0.0):
    """The leading axes, then an output position, then a position in the kernel."""
    strides, paddings, dilations = zip(*steps, strict=True)
    widths = [(0, 0)] * (x.ndim - len(steps)) + [(p, p) for p in paddings]
    spans = [(k - 1) * d + 1 for k, d in zip(kernel_shape, dilations, strict=True)]
    axes = tuple(range(-len(steps), 0))
    view = sliding_window_view(np.pad(x, widths, constant_values=fill), spans, axes)
    return view[(..., *(slice(None, None, step) for step in strides + dilations))]


def extents(**shapes):
    """IW, KH, OD and so on, from the last axes of each shape."""
    return {
        prefix + axis: extent
        for prefix, shape in shapes.items()
        for axis, extent in zip("WHD", reversed(shape), strict=False)
    }


def im2col(run):
    for name, kernel, steps in [
        ("im2col_f16", (3, 2), STEPS[1:]),
        ("im2col_ext_f32", (33, 32), STEPS[:2]),
    ]:
        x = random(run, (2, 3, kernel[0] + 2, kernel[1] + 7))
        expected = windows(x.values, kernel, steps).transpose(0, 2, 3, 1, 4, 5)
        result, area = poisoned(run, expected.shape, name[-3:]), kernel[0] * kernel[1]
        fields = step_fields(steps) | extents(I=x.shape, K=kernel)
        fields |= {"ofs0": x.strides[3] // 4, "ofs1": x.strides[2] // 4}
        fields |= {"N": 2, "CHW": 3 * area, "KHW": area}
        places = expected.shape[1:3]
        if "ext" in name:
            launch(run, name, [x, result], (3 * area, *places), 2, **fields)
        else:
            launch(run, name, [x, result], (3, *places), (2, *kernel), **fields)
        check(run, result, expected, 1e-8)


def conv_2d_problem(run, type_):
    w, x = random(run, (37, 35, 3, 2), type_), random(run, (2, 35, 11, 17))
    patches = windows(x.values, (3, 2), STEPS[1:])
    expected = np.einsum("nihwyx,oiyx->nohw", patches, w.values)
    result = poisoned(run, expected.shape)
    fields = geometry(w, x, result) | step_fields(STEPS[1:])
    fields |= extents(I=x.shape, K=w.shape, O=result.shape)
    return w, x, result, expected, fields | {"IC": 35, "OC": 37, "N": 2}


def conv_2d(run):
    w, x, result, expected, fields = conv_2d_problem(run, "f32")
    groups = ceil_div(expected.size, 256)
    launch(run, "conv_2d_f32_f32", [w, x, result], groups, 256, **fields)
    check(run, result, expected, 3e-6)


def conv_2d_mm(run):
    """As a matrix product, with its 210 terms in two parts."""
    w, x, result, expected, fields = conv_2d_problem(run, "f16")
    parts, groups = (
        poisoned(run, (2, expected.size)),
        (ceil_div(expected.size // 37, 32), 1, 2),
    )
    name = "conv_2d_mm_f16_f32_64x32"
    launch(run, name, [w, x, parts], groups, (32, 4), 8192, nk=128, **fields)
    groups = ceil_div(expected.size, 256)
    launch(
        run,
        "conv_2d_mm_reduce",
        [parts, result],
        groups,
        256,
        ne=expected.size,
        nsplit=2,
    )
    check(run, result, expected, 1e-3)


def conv_2d_depthwise(run):
    w, x = random(run, (5, 1, 3, 2), "f16"), random(run, (2, 5, 11, 17))
    patches = windows(x.values, (3, 2), STEPS[1:])
    expected = np.einsum("nchwyx,cyx->nchw", patches, w.values[:, 0])
    height, width = expected.shape[2:]
    fields = step_fields(STEPS[1:]) | extents(I=x.shape, K=w.shape, O=expected.shape)
    fields |= {"nb02": w.strides[3], "C": 5, "N": 2}
    for name, depth in [("conv_2d_dw", 5), ("conv_2d_dw_tiled", width)]:
        result = poisoned(run, expected.shape)
        launch(
            run,
            f"{name}_f16_f32",
            [w, x, result],
            (1, height, 2 * depth),
            256,
            **fields,
        )
        check(run, result, expected, 2e-6)


def conv_3d(run):
    w, x = random(run, (5 * 3, 2, 3, 2), "f16"), random(run, (2 * 3, 5, 7, 11))
    patches = windows(x.values.reshape(2, 3, 5, 7, 11), (2, 3, 2), STEPS)
    expected = np.einsum(
        "nidhwzyx,oizyx->nodhw", patches, w.values.reshape(5, 3, 2, 3, 2)
    )
    expected = expected.reshape(2 * 5, *expected.shape[2:])
    result = poisoned(run, expected.shape)
    fields = step_fields(STEPS) | extents(I=x.shape, K=w.shape, O=result.shape)
    groups = (ceil_div(expected[0].size, 32), 5, 2)
    launch(
        run, "conv_3d_f16_f32", [w, x, result], groups, 32, IC=3, N=2, OC=5, **fields
    )
    check(run, result, expected, 2e-6)


def overlapped(pieces, stride):
    """Adds up (..., position, offset) at position * stride + offset."""
    *outer, count, length = pieces.shape
    total = np.zeros((*outer, (count - 1) * stride + length))
    for position in range(count):
        total[..., position * stride :][..., :length] += pieces[..., position, :]
    return total


def conv_transpose(run):
    w, x = random(run, (3, 5, 7), "f16"), random(run, (3, 11))
    expected = overlapped(np.einsum("iok,il->olk", w.values, x.values), 3)
    result = poisoned(run, expected.shape)
    name, groups = "conv_transpose_1d_f16_f32", expected.shape[::-1]
    launch(run, name, [w, x, result], groups, 1, IC=3, IL=11, K=7, s0=3)
    check(run, result, expected, 2e-6)

    w, x = random(run, (3, 5, 3, 4)), random(run, (2, 3, 5, 7))
    rows = overlapped(np.einsum("ioyx,nihw->nohywx", w.values, x.values), 2)
    expected = overlapped(np.moveaxis(rows, -1, 2), 2).swapaxes(2, 3)
    result = poisoned(run, expected.shape)
    fields = extents(I=x.shape, K=w.shape) | {"IC": 3, "OC": 5, "s0": 2}
    name, groups = "conv_transpose_2d_f32_f32", (*result.counts[:2], 2 * 5)
    launch(run, name, [w, x, result], groups, (4, 3), padded(4 * 12, 16), **fields)
    check(run, result, expected, 2e-6)

    columns = random(run, (37, 5, 7), "f16")
    expected = overlapped(columns.values.swapaxes(0, 1), 3)[:, 2:-2]
    result = poisoned(run, expected.shape, "f16")
    fields = {"T_in": 37, "T_out": expected.shape[1], "OC": 5, "K": 7, "K_OC": 35}
    groups = ceil_div(expected.size, 256)
    launch(run, "col2im_1d_f16", [columns, result], groups, 256, s0=3, p0=2, **fields)
    check(run, result, expected, 2e-6)


def pooling(run):
    x, steps = random(run, (3, 11, 77)), [(2, 1, 1), (3, 2, 1)]
    # Padding counts in the mean of a rectangle, but not in that of a line.
    for name, reduce, fill in [("max", np.max, -np.inf), ("avg", np.mean, 0)]:
        expected = reduce(windows(x.values, (3, 5), steps, fill), axis=(-2, -1))
        result = poisoned(run, expected.shape)
        fields = step_fields(steps) | extents(I=x.shape, O=result.shape)
        launch(
            run,
            f"pool_2d_{name}_f32",
            [x, result],
            1,
            expected.size,
            k0=5,
            k1=3,
            np=expected.size,
            **fields,
        )
        check(run, result, expected, 2e-6)
    for name, reduce in [("max", np.nanmax), ("avg", np.nanmean)]:
        expected = reduce(windows(x.values, [45], [(7, 9, 1)], np.nan), axis=-1)
        result = poisoned(run, expected.shape)
        fields = extents(I=x.shape, O=result.shape) | {"k0": 45, "s0": 7, "p0": 9}
        launch(
            run,
            f"pool_1d_{name}_f32",
            [x, result],
            expected.size,
            45,
            256,
            np=expected.size,
            **fields,
        )
        check(run, result, expected, 2e-6)


def cubic(distance, a=-0.75):
    """Keys's kernel."""
    near = np.polyval([a + 2, -a - 3, 0, 1], distance)
    far = a * np.polyval([1, -5, 8, -4], distance)
    return np.select([distance <= 1, distance < 2], [near, far])


def resampling(old, new, weight_of):
    """The matrix from old samples to new ones. Edges repeat."""
    places, taps = (np.arange(new) + 0.5) * old / new - 0.5, np.arange(-2, old + 2)
    return weight_of(abs(places[:, None] - taps)) @ np.eye(old)[taps.clip(0, old - 1)]


def upscale(run):
    x = random(run, (2, 5, 7))
    cases = {
        "nearest": ((10, 28), lambda distance: distance < 0.5),
        "bilinear": ((13, 37), lambda distance: np.maximum(1 - distance, 0)),
        "bicubic": ((13, 37), cubic),
    }
    for name, ((height, width), weight_of) in cases.items():
        result = poisoned(run, (2, height, width))
        fields = {"sf0": width / 7, "sf1": height / 5, "sf2": 1, "sf3": 1, "poffs": 0.5}
        launch(run, f"upscale_{name}_f32", [x, result], result.rows, width, **fields)
        down, across = resampling(5, height, weight_of), resampling(7, width, weight_of)
        check(run, result, down @ x.values @ across.T)


FAMILIES = [
    im2col,
    conv_2d,
    conv_2d_mm,
    conv_2d_depthwise,
    conv_3d,
    conv_transpose,
    pooling,
    upscale,
]

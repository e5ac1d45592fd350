"""The steel convolutions, which are matrix products over implicit patches."""

import math
import struct

import numpy as np

from .cases import Case, ceil_div, check_sum, strides_of
from .headers import kernel
from .types import BFLOAT, FLOAT, HALF, wide


class Convolution:
    """Channels come last. Each setting has a value for each spatial axis."""

    def __init__(self, run, instance, settings):
        dtype, self.bm, self.bn, self.bk, wm, wn = instance.arguments[:6]
        self.group_size = (32, wn, wm)
        self.window, self.flips = settings["window"], settings.get("flips", False)
        ones = (1,) * len(self.window)
        self.stride, self.padding, self.dilation, self.input_dilation = (
            settings.get(name, ones)
            for name in ("stride", "padding", "dilation", "input_dilation")
        )
        self.channels, self.filters = settings["channels"], settings["filters"]
        self.x = run.normal((2, *settings["size"], self.channels), dtype)
        self.weights = run.normal((self.filters, *self.window, self.channels), dtype)
        self.expected = self.reference(wide(self.x), wide(self.weights))
        self.out = run.output(self.expected.shape, dtype)

    def reference(self, x, weights):
        sizes = (np.array(x.shape[1:-1]) - 1) * self.input_dilation + 1
        spread = np.zeros((len(x), *sizes, self.channels))
        spread[tuple(slice(None, None, s) for s in (1, *self.input_dilation))] = x
        padded = np.pad(spread, [(p, p) for p in (0, *self.padding, 0)])
        axes = tuple(range(1, x.ndim - 1))
        reach = (np.array(self.window) - 1) * self.dilation + 1
        patches = np.lib.stride_tricks.sliding_window_view(padded, reach, axes)
        steps = (1, *self.stride, 1, *self.dilation)
        patches = patches[tuple(slice(None, None, step) for step in steps)]
        weights = np.moveaxis(np.flip(weights, axes) if self.flips else weights, -1, 1)
        return np.tensordot(patches, np.moveaxis(weights, 0, -1), len(axes) + 1)

    def parameters(self):
        arrays, rank = (self.x, self.weights, self.out), len(self.window)
        return struct.pack(
            f"{3 + 7 * rank}i{3 * (rank + 2)}qi?0q",
            *(len(self.x), self.channels, self.filters),
            *(size for each in arrays for size in each.shape[1:-1]),
            *(*self.stride, *self.padding, *self.dilation, *self.input_dilation),
            *(stride for each in arrays for stride in strides_of(each)),
            *(1, self.flips),
        )

    def jumps(self):
        """From the last tap of the inner axes to the next tap, innermost first."""
        sign, travelled, jumps = -1 if self.flips else 1, 0, []
        steps = np.multiply(strides_of(self.x)[1:-1], self.dilation)
        for step, taps in zip(steps[::-1], self.window[::-1], strict=True):
            jumps.append(sign * (step - travelled))
            travelled += (taps - 1) * step
        return [*jumps, self.bk - sign * travelled]

    def launch_and_check(self, run, instance, rows, steps, *extra, depth=1):
        tiles = ceil_div(self.filters, self.bn), ceil_div(rows, self.bm)
        sizes = self.out[..., 0].size, self.filters, self.weights[0].size
        product = np.int32([*sizes, steps, *self.jumps(), *tiles, 0]).tobytes()
        run.launch(
            instance,
            *(self.x, self.weights, self.out, self.parameters(), product, *extra),
            groups=(*tiles, depth),
            group_size=self.group_size,
        )
        magnitude = self.reference(abs(wide(self.x)), abs(wide(self.weights)))
        check_sum(run, self.out, self.expected, magnitude)


def check_plain(run, instance, settings):
    c = Convolution(run, instance, settings)
    taps = math.prod(c.window)
    if c.channels <= 4:
        steps = ceil_div(taps * (c.channels if c.channels <= 2 else 4), c.bk)
    else:
        steps = taps * ceil_div(c.channels, c.bk)
    c.launch_and_check(run, instance, c.out[..., 0].size, steps)


def taps_by_phase(c, axis, phases):
    """For each phase of the output: the first tap on an input, and their count."""
    places = np.arange(c.window[axis]) * c.dilation[axis]
    places = (places[::-1] if c.flips else places) - c.padding[axis]
    meets = [
        np.flatnonzero((places + phase * c.stride[axis]) % c.input_dilation[axis] == 0)
        for phase in range(phases)
    ]
    return np.int32([(taps[0], taps.size) for taps in meets]).tobytes()


def check_general(run, instance, settings):
    c = Convolution(run, instance, settings)
    tap_jumps = np.lcm(c.input_dilation, c.dilation) // c.dilation
    phases = np.lcm(c.input_dilation, c.stride) // c.stride
    sizes = ceil_div(np.array(c.out.shape[1:3]), phases)
    rows = len(c.x) * int(sizes.prod())
    jumps = np.int32([*tap_jumps, *phases, *sizes, sizes.prod(), rows]).tobytes()
    taps = [taps_by_phase(c, axis, phases[axis]) for axis in range(2)]
    steps, depth = ceil_div(c.channels, c.bk), int(phases.prod())
    c.launch_and_check(run, instance, rows, steps, jumps, *taps, depth=depth)


def families():
    prefix, tile = "steel/conv/kernels/steel_conv", (32, 32, 16, 2, 2)
    plane = f"{prefix}.h:implicit_gemm_conv_2d"
    volume = kernel(f"{prefix}_3d.h:implicit_gemm_conv_3d", BFLOAT, *tile, True)
    general = kernel(
        f"{prefix}_general.h:implicit_gemm_conv_2d_general", FLOAT, *tile, align_C=False
    )
    image = {"size": (13, 11), "window": (3, 5), "stride": (2, 1), "padding": (1, 2)}
    deep = image | {"channels": 32, "filters": 48, "dilation": (2, 1)}
    colour = image | {"channels": 3, "filters": 13}
    video = {"size": (5, 7, 6), "window": (2, 3, 3), "channels": 16, "filters": 32}
    transposed = image | {"channels": 21, "filters": 37, "stride": (1, 1)}
    transposed |= {"input_dilation": (2, 3), "flips": True}
    return {
        "convolution_2d": [
            Case(check_plain, kernel(plane, HALF, *tile, 0, True), deep),
            Case(check_plain, kernel(plane, FLOAT, 32, 8, 16, 4, 1, 3, False), colour),
        ],
        "convolution_3d": [Case(check_plain, volume, video)],
        "convolution_transposed": [Case(check_general, general, transposed)],
    }

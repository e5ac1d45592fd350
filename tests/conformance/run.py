"""What a family launches its kernels through."""

import time
import zlib

import numpy as np

from .backend import kernel_of

GRID_KEYWORDS = {
    "threads",
    "groups",
    "group_size",
    "threadgroup_memory",
    "partial_group",
}


class Run:
    """One family on one device.

    A kernel counts as verified when a check has passed after its launch, and the
    whole family passes. Arrays are NumPy's on every device.
    """

    def __init__(self, family, device):
        self.device = device
        self.rng = np.random.default_rng(zlib.crc32(family.encode()))
        self.verified = set()
        self.unchecked = []
        self.methods, self.compile_seconds = {}, {}

    def normal(self, shape, dtype=np.float32, scale=1.0):
        return (scale * self.rng.standard_normal(shape)).astype(dtype)

    def output(self, shape, dtype=np.float32):
        """An array of bytes 0xFF, which are NaN in every float type.

        Integers get 0xA5 instead, since -1 is a likely result.
        """
        array = np.empty(shape, dtype)
        array.reshape(-1).view(np.uint8)[:] = (
            0xA5 if array.dtype.kind in "biu" else 0xFF
        )
        return array

    def kernel(self, instance):
        """For its `parameters` and limits. Only `launch` counts."""
        start = time.perf_counter()
        kernel = kernel_of(instance, self.device)
        self.compile_seconds.setdefault(instance.name, time.perf_counter() - start)
        return kernel

    def launch(self, instance, /, *arguments, **keywords):
        """Takes what a call of `metalloid.Kernel` takes."""
        kernel = self.kernel(instance)
        kernel(*arguments, **keywords)
        grid = {name: keywords[name] for name in GRID_KEYWORDS & keywords.keys()}
        self.methods[instance] = kernel.plan(**grid).method
        self.unchecked.append(instance)

    def check(self, actual, expected, rtol=0.0, atol=0.0):
        """Exact by default. `atol` may be an array, and a NaN matches nothing."""
        actual, expected = np.asarray(actual), np.asarray(expected)
        names = ", ".join(dict.fromkeys(each.name for each in self.unchecked))
        if actual.shape != expected.shape or actual.size == 0:
            raise AssertionError(f"{names}: shape {actual.shape}, {expected.shape}")
        if actual.dtype.kind == "b":
            actual = actual.view(np.uint8)
        if actual.dtype.kind in "iu" and not (np.any(rtol) or np.any(atol)):
            is_right = actual == expected
        else:
            wide = np.complex128 if actual.dtype.kind == "c" else np.float64
            with np.errstate(invalid="ignore"):
                actual, expected = actual.astype(wide), expected.astype(wide)
                is_near = abs(actual - expected) <= atol + rtol * abs(expected)
            is_right = (actual == expected) | (is_near & np.isfinite(expected))
        if not is_right.all():
            first = tuple(int(i) for i in np.argwhere(~is_right)[0])
            raise AssertionError(
                f"{names}: {np.count_nonzero(~is_right)} of {actual.size} values are "
                f"wrong. At {first} it is {actual[first]}, not {expected[first]}."
            )
        self.verified.update(self.unchecked)
        self.unchecked.clear()

    def finish(self):
        if self.unchecked or not self.verified:
            raise AssertionError("A family must launch kernels, and end with a check.")

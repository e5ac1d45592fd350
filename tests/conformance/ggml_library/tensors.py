"""Contiguous tensors in ggml's formats."""

import math

import numpy as np

from .formats import FORMATS

PLAIN = {"f32": np.float32, "f16": np.float16, "i32": np.int32, "i64": np.int64}
# The relative error of one rounding, with room for a few operations before it.
ROUNDING = {"f32": 2e-6, "f16": 1e-3, "bf16": 8e-3}


class Tensor:
    """`data` holds bytes, and may go on past the last row."""

    def __init__(self, type_, shape, data):
        self.type, self.shape = type_, tuple(shape)
        self.format, self.data = FORMATS[type_], data.reshape(-1).view(np.uint8)

    @property
    def values(self):
        count = math.prod(self.shape) // self.format.block
        blocks = self.data.reshape(-1, self.format.block_bytes)[:count]
        with np.errstate(invalid="ignore"):
            values = self.format.decode(blocks).reshape(self.shape)
            return values.astype(np.float64) if values.dtype.kind == "f" else values

    @property
    def counts(self):
        """ggml's `ne`."""
        return [*self.shape[::-1], 1, 1, 1][:4]

    @property
    def strides(self):
        """ggml's `nb`."""
        row_blocks, *others = self.counts
        row_blocks //= self.format.block
        return np.cumprod([self.format.block_bytes, row_blocks, *others[:2]]).tolist()

    @property
    def rows(self):
        """A grid with a group for each row."""
        return tuple(self.counts[1:])


def tensor(values, type_="f32"):
    values = np.asarray(values)
    if type_ == "bf16":
        data = (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    else:
        data = values.astype(PLAIN[type_], order="C")
    return Tensor(type_, values.shape, data)


def random_blocks(run, type_, count):
    """Any bytes are a block, so all codes occur. Those of a useful scale are kept."""
    kind = FORMATS[type_]
    kept = np.empty((0, kind.block_bytes), np.uint8)
    while len(kept) < count:
        data = run.rng.integers(256, size=(2048, kind.block_bytes), dtype=np.uint8)
        with np.errstate(all="ignore"):
            values = kind.decode(data)
            is_useful = (values.std(axis=1) > 1) & (abs(values).max(axis=1) < 32)
        kept = np.vstack([kept, data[is_useful]])
    return kept[:count]


def random(run, shape, type_="f32", scale=1.0, spare_rows=0):
    """Kernels that take several rows at once read past the last, as ggml allows."""
    size = math.prod(shape) + spare_rows * shape[-1]
    if (block := FORMATS[type_].block) > 1:
        return Tensor(type_, shape, random_blocks(run, type_, size // block))
    return Tensor(type_, shape, tensor(run.normal(size, float, scale), type_).data)


def poisoned(run, shape, type_="f32"):
    kind = FORMATS[type_]
    size = math.prod(shape) // kind.block * kind.block_bytes
    is_integer = type_ in ("i32", "i64")
    data = run.output(size, np.uint8) if is_integer else np.full(size, 0xFF, np.uint8)
    return Tensor(type_, shape, data)


def unused():
    """For a parameter that this launch does not read."""
    return tensor(np.full(4, np.nan))

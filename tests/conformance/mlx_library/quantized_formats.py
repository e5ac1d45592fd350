"""MLX's quantised formats: affine, MXFP4, MXFP8 and NVFP4."""

import ml_dtypes
import numpy as np

from .types import wide


def packed(codes, bits):
    """Each row is a stream of bits, the lowest first."""
    stream = np.unpackbits(codes[..., None], -1, bits, "little")
    return np.packbits(stream.reshape(*codes.shape[:-1], -1), -1, "little")


def unpacked(data, bits):
    stream = np.unpackbits(data, -1, bitorder="little")
    return np.packbits(stream.reshape(*data.shape[:-1], -1, bits), -1, "little")[..., 0]


def element_type(bits):
    return ml_dtypes.float4_e2m1fn if bits == 4 else ml_dtypes.float8_e4m3fn


def scale_type(group_size):
    return ml_dtypes.float8_e8m0fnu if group_size == 32 else ml_dtypes.float8_e4m3fn


class Weights:
    """Random weights in the kernel's format, grouped along the last axis.

    Every value is exact in half and bfloat, so unpacking adds no error.
    """

    def __init__(self, run, instance, shape):
        dtype, group_size, bits = instance.arguments[:3]
        groups = (*shape[:-1], shape[-1] // group_size)
        powers = 2.0 ** run.rng.integers(-bits - 2, -bits + 2, groups)
        if instance.function.startswith("affine"):
            codes = run.rng.integers(0, 1 << bits, shape, np.uint8)
            scales = powers * run.rng.choice([-1, 1], groups)
            biases = -scales * run.rng.integers(0, 1 << bits, groups)
            self.scales, self.biases = scales.astype(dtype), biases.astype(dtype)
            self.values = codes * scales.repeat(group_size, -1)
            self.values += biases.repeat(group_size, -1)
        else:
            limit = float(ml_dtypes.finfo(element_type(bits)).max)
            elements = run.rng.uniform(-limit, limit, shape).astype(element_type(bits))
            scales = powers * run.rng.uniform(1, 2, groups)
            scales = scales.astype(scale_type(group_size))
            codes = elements.view(np.uint8)
            self.scales, self.biases = scales.view(np.uint8), None
            self.values = wide(elements) * wide(scales).repeat(group_size, -1)
        self.data = packed(codes, bits)

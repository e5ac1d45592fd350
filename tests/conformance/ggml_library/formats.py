"""ggml's number formats, decoded in NumPy from their byte layouts.

A decoder takes blocks as rows of bytes, and gives rows of values.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .headers import code_book

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def numbers(data, dtype):
    wide = np.float64 if np.dtype(dtype).kind == "f" else np.int64
    return np.ascontiguousarray(data).view(dtype).astype(wide)


def half(data, at):
    return numbers(data[:, at : at + 2], np.float16)


def fields(data, bits, run=1):
    """Each `run` bytes give their lowest fields, then their next, and so on."""
    runs = data.astype(np.int64).reshape(len(data), -1, 1, run)
    shifts = np.arange(0, 8, bits)[:, None]
    return (runs >> shifts & (1 << bits) - 1).reshape(len(data), -1)


def spread(scales):
    """From one for each part of a block of 256 values, to one for each value."""
    return np.repeat(scales, 256 // scales.shape[1], axis=1)


def five_bits(data):
    return fields(data[:, 4:], 4, 16) + 16 * fields(data[:, :4], 1)


def bf16(data):
    return (numbers(data, np.uint16) << 16).astype(np.uint32).view(np.float32)


def mxfp4(data):
    values = np.concatenate([E2M1, -E2M1])[fields(data[:, 1:], 4, 16)]
    return values * 2.0 ** (numbers(data[:, :1], np.uint8) - 127)


def q2_k(data):
    scales, minima = np.split(fields(data[:, :16], 4, 16), 2, axis=1)
    scaled = half(data, 80) * spread(scales) * fields(data[:, 16:80], 2, 32)
    return scaled - half(data, 82) * spread(minima)


def q3_k(data):
    scales = fields(data[:, 96:104], 4, 8) + 16 * fields(data[:, 104:108], 2, 4) - 32
    codes = fields(data[:, 32:96], 2, 32) + 4 * fields(data[:, :32], 1, 32) - 4
    return half(data, 108) * spread(scales) * codes


def with_six_bit_scales(data, codes):
    a, b, c = np.split(numbers(data[:, 4:16], np.uint8), 3, axis=1)
    scales = np.hstack([a % 64, c % 16 + a // 64 * 16])
    minima = np.hstack([b % 64, c // 16 + b // 64 * 16])
    return half(data, 0) * spread(scales) * codes - half(data, 2) * spread(minima)


def q4_k(data):
    return with_six_bit_scales(data, fields(data[:, 16:], 4, 32))


def q5_k(data):
    codes = fields(data[:, 48:], 4, 32) + 16 * fields(data[:, 16:48], 1, 32)
    return with_six_bit_scales(data, codes)


def q6_k(data):
    codes = fields(data[:, :128], 4, 64) + 16 * fields(data[:, 128:192], 2, 32) - 32
    return half(data, 208) * spread(numbers(data[:, 192:208], np.int8)) * codes


def looked_up(book, indices):
    return code_book(book)[indices].reshape(len(indices), -1)


def signs(data):
    return 1 - 2 * fields(data, 1)


def even_signs(codes):
    """Seven bits give eight signs, of which an even number are negative."""
    seven = 1 - 2 * (codes[..., None] >> np.arange(7) & 1)
    eighth = seven.prod(axis=-1, keepdims=True)
    return np.concatenate([seven, eighth], axis=-1).reshape(len(codes), -1)


def signed_scales(words):
    """A word has four sign codes and a scale."""
    codes = words[..., None] >> np.arange(0, 28, 7)
    return even_signs(codes) * spread(0.5 + (words >> 28))


def iq2_xxs(data):
    parts = data[:, 2:].reshape(-1, 8, 2, 4)
    factors = signed_scales(numbers(parts[:, :, 1], np.uint32)[..., 0])
    return half(data, 0) / 4 * factors * looked_up("iq2xxs_grid", parts[:, :, 0])


def iq2_xs(data):
    codes = numbers(data[:, 2:66], np.uint16)
    values = looked_up("iq2xs_grid", codes % 512) * even_signs(codes // 512)
    return half(data, 0) / 4 * spread(0.5 + fields(data[:, 66:], 4)) * values


def iq2_s(data):
    codes = data[:, 2:34] + 256 * fields(data[:, 66:74], 2)
    values = looked_up("iq2s_grid", codes) * signs(data[:, 34:66])
    return half(data, 0) / 4 * spread(0.5 + fields(data[:, 74:], 4)) * values


def iq3_xxs(data):
    factors = signed_scales(numbers(data[:, 66:], np.uint32))
    return half(data, 0) / 2 * factors * looked_up("iq3xxs_grid", data[:, 2:66])


def iq3_s(data):
    codes = data[:, 2:66] + 256 * fields(data[:, 66:74], 1)
    values = looked_up("iq3s_grid", codes) * signs(data[:, 74:106])
    return half(data, 0) * spread(1 + 2 * fields(data[:, 106:], 4)) * values


def ternary(low, high, is_below):
    return looked_up("iq1s_grid", low + 256 * high) + spread(0.125 - is_below / 4)


def three_bit_fields(words):
    return (words[..., None] >> np.arange(0, 12, 3) & 7).reshape(len(words), -1)


def iq1_s(data):
    words = numbers(data[:, 34:], np.uint16)
    values = ternary(data[:, 2:34], three_bit_fields(words), words >> 15)
    return half(data, 0) * spread(1 + 2 * (words >> 12 & 7)) * values


def iq1_m(data):
    words, high = numbers(data[:, 48:], np.uint16), fields(data[:, 32:48], 4)
    # The half that scales the block is cut up among the tops of four words.
    bits = (words >> 12 << np.arange(0, 16, 4)).sum(axis=1, keepdims=True)
    scales = numbers(bits.astype(np.uint16), np.float16)
    values = ternary(data[:, :32], high % 8, high // 8)
    return scales * spread(1 + 2 * three_bit_fields(words)) * values


def iq4_nl(data):
    return half(data, 0) * looked_up("kvalues_iq4nl", fields(data[:, 2:], 4, 16))


def iq4_xs(data):
    scales = fields(data[:, 4:8], 4) + 16 * fields(data[:, 2:4], 2) - 32
    values = looked_up("kvalues_iq4nl", fields(data[:, 8:], 4, 16))
    return half(data, 0) * spread(scales) * values


@dataclass(frozen=True)
class Format:
    block: int
    block_bytes: int
    decode: Callable[[np.ndarray], np.ndarray]


FORMATS = {
    "f32": Format(1, 4, lambda d: numbers(d, np.float32)),
    "f16": Format(1, 2, lambda d: numbers(d, np.float16)),
    "bf16": Format(1, 2, bf16),
    "i32": Format(1, 4, lambda d: numbers(d, np.int32)),
    "i64": Format(1, 8, lambda d: numbers(d, np.int64)),
    "q1_0": Format(128, 18, lambda d: half(d, 0) * -signs(d[:, 2:])),
    "q2_0": Format(64, 18, lambda d: half(d, 0) * (fields(d[:, 2:], 2) - 1)),
    "q4_0": Format(32, 18, lambda d: half(d, 0) * (fields(d[:, 2:], 4, 16) - 8)),
    "q4_1": Format(32, 20, lambda d: half(d, 0) * fields(d[:, 4:], 4, 16) + half(d, 2)),
    "q5_0": Format(32, 22, lambda d: half(d, 0) * (five_bits(d[:, 2:]) - 16)),
    "q5_1": Format(32, 24, lambda d: half(d, 0) * five_bits(d[:, 4:]) + half(d, 2)),
    "q8_0": Format(32, 34, lambda d: half(d, 0) * numbers(d[:, 2:], np.int8)),
    "mxfp4": Format(32, 17, mxfp4),
    "q2_K": Format(256, 84, q2_k),
    "q3_K": Format(256, 110, q3_k),
    "q4_K": Format(256, 144, q4_k),
    "q5_K": Format(256, 176, q5_k),
    "q6_K": Format(256, 210, q6_k),
    "iq2_xxs": Format(256, 66, iq2_xxs),
    "iq2_xs": Format(256, 74, iq2_xs),
    "iq2_s": Format(256, 82, iq2_s),
    "iq3_xxs": Format(256, 98, iq3_xxs),
    "iq3_s": Format(256, 110, iq3_s),
    "iq1_s": Format(256, 50, iq1_s),
    "iq1_m": Format(256, 56, iq1_m),
    "iq4_nl": Format(32, 18, iq4_nl),
    "iq4_xs": Format(256, 136, iq4_xs),
    "tq2_0": Format(256, 66, lambda d: half(d, 64) * (fields(d[:, :64], 2, 32) - 1)),
}
QUANTISED = [name for name, each in FORMATS.items() if each.block > 1]

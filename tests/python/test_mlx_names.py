"""A custom kernel sees the names that MLX gives it: the same from the installed
MLX's headers as from ours."""

import re
from pathlib import Path

import numpy as np
import pytest


def run(ml, body, x, shape, dtype=np.float32, header="", threads=1):
    (y,) = ml.metal_kernel("names", ["x"], ["y"], body, header)(
        inputs=[x],
        output_shapes=[shape],
        output_dtypes=[dtype],
        grid=(threads, 1, 1),
        threadgroup=(min(threads, 32), 1, 1),
        init_value=-77,
    )
    return y


def test_complex_numbers_against_numpy(ml, helpers, random):
    body = """uint i = thread_position_in_grid.x;
        complex64_t p = x[2 * i], q = x[2 * i + 1];
        float2 pair = float2(p), implied = x[2 * i + 1];
        complex32_t narrow = complex64_t(0.5f, 3);
        complex64_t all[] = {p / q, 2.0f / q, complex64_t(pair.yx), implied,
            p - 1, 1 - p, complex64_t(narrow),
            complex64_t(7, -7) % complex64_t(-3, 3), float(p),
            cast_to<bool>(complex64_t(0, 1)), p < q};
        for (complex64_t value : all) y[i] = value, i += 64;"""
    scales = np.repeat(10.0 ** np.linspace(-30, 30, 64), 2)
    x = ((random(128) + 1j * random(128)) * scales).astype(np.complex64)
    y = run(ml, body, x, (11, 64), np.complex64, threads=64)
    p, q = x[::2].astype(complex), x[1::2].astype(complex)
    expected = [p / q, 2 / q, p.imag + 1j * p.real, q, p - 1, 1 - p, 0.5 + 3j, -2 + 2j]
    for got, wanted in zip(y, [*expected, p.real, 1, p.real < q.real], strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-6)


def test_constants_traits_and_tiles(ml, helpers):
    header = 'constant mlx::os_log logger("mlx", "test");'
    body = """static_assert(is_complex_v<complex32_t> && !is_complex_v<float>);
        static_assert(is_same_v<complex64_t::value_type, float>);
        static_assert(REDUCE_N_READS + SOFTMAX_N_READS + RMS_LOOPED_LIMIT == 4104);
        auto offset = elem_to_loc(1u, x_shape, x_strides, 1);
        static_assert(is_same_v<decltype(offset), uint>);
        uint tile = threadgroup_position_in_grid.x;
        uint lane = thread_index_in_simdgroup;
        int row = -1, group = -1;
        short rows = -1;
        schedule_row_tile<4>(x, 8, 14, tile, lane, row, group, rows);
        if (lane == 0) {
          y[3 * tile] = row, y[3 * tile + 1] = group, y[3 * tile + 2] = rows;
        }"""
    offsets = np.array([0, 5, 5, 6, 14, 14, 14, 14], np.int32)
    y = run(ml, body, offsets, (6, 3), np.int32, header, threads=6 * 32)
    tiles = [[0, 0, 4], [4, 0, 1], [5, 2, 1], [6, 3, 4], [10, 3, 4], [-1] * 3]
    assert y.tolist() == tiles


def test_overloads_that_mlx_lacks_are_the_users_to_define(ml, helpers):
    header = """
    inline int64_t simd_shuffle_xor(int64_t x, uint16_t mask) {
      return as_type<int64_t>(simd_shuffle_xor(as_type<uint2>(x), mask));
    }
    inline ulong simd_broadcast(ulong x, ushort lane) { return simd_shuffle(x, lane); }
    template <typename T> complex_t<T> simd_shuffle_xor(complex_t<T> z, ushort mask) {
      return {simd_shuffle_xor(z.real, mask), simd_shuffle_xor(z.imag, mask)};
    }
    template <typename T> complex_t<T> operator*(complex_t<T> z, float by) {
      return {z.real * by, z.imag * by};
    }
    template <typename T> bool operator!=(complex_t<T> p, complex_t<T> q) {
      return !(p == q);
    }"""
    body = """uint i = thread_position_in_grid.x;
        y[i] = simd_shuffle_xor(x[i], 1) + simd_broadcast(ulong(x[i]), 3) +
               int(simd_shuffle_xor(complex64_t(0, i) * 2.0f, 1).imag);"""
    i = np.arange(32)
    x = (i << 40) + i
    y = run(ml, body, x, (32,), np.int64, header, threads=32)
    assert (y == x[i ^ 1] + x[3] + 2 * (i ^ 1)).all()
    with pytest.raises(ml.CompileError, match="simd_shuffle_xor"):
        run(ml, "y[0] = simd_shuffle_xor(x[0], 1);", x, (1,), np.int64)


def names_in(text):
    """What MSL text declares at the start of a line, or leaves defined as a macro."""
    declared = r"""(?mx)
        ^(?:struct|using|namespace)\ (\w+)\b(?!\ metal|::)
      | ^typedef\ .*\ (\w+);
      | ^(?:static|inline|constexpr|METAL_FUNC)\ [^(=]*?\b(\w+)(?:\(|\ =)
      | \b([A-Z_]{9,})\ =\ \d
      | ML_\w*SHUFFLE_AS\((simd_\w+),\ T
      | ^\#define\ (\w+)"""
    found = {"".join(groups) for groups in re.findall(declared, text)}
    return found - set(re.findall(r"#undef (\w+)", text))


def test_our_own_helpers_declare_what_mlxs_do(ml, mx):
    folder = Path(ml._mlx_source.include_dirs()[0], "mlx/backend/metal/kernels")
    files = ("utils.h", "bf16.h", "complex.h", "defines.h", "logging.h")
    theirs = names_in("".join((folder / name).read_text() for name in files))
    ours = names_in(ml._mlx_source._own_helpers())
    assert len(theirs) > 35
    # MLX's macros that only write its own specialisations.
    assert theirs - ours == {
        "instantiate_default_limit",
        "instantiate_float_limit",
        "os_log",
    }
    assert ours - theirs == {"metal", "fast", "precise"}  # In its bf16_math.h

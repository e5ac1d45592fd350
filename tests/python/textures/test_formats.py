"""Reads and writes, against the conversion rules of the MSL specification."""

import re

import numpy as np
import pytest

SOURCE = """using namespace metal;
template <class T, class Wide>
kernel void convert(texture2d<T, access::read> source,
                    texture2d<T, access::write> target,
                    device vec<Wide, 4>* seen, device const vec<Wide, 4>* colors,
                    uint2 at [[thread_position_in_grid]],
                    uint2 grid [[threads_per_grid]]) {
  seen[at.y * grid.x + at.x] = vec<Wide, 4>(source.read(at));
  target.write(vec<T, 4>(colors[at.y * grid.x + at.x]), ushort2(at));
}
#define CONVERT(T, Wide) \\
  template [[host_name(#T)]] kernel decltype(convert<T, Wide>) convert<T, Wide>;
CONVERT(float, float) CONVERT(half, float) CONVERT(int, int) CONVERT(short, int)
CONVERT(uint, uint) CONVERT(ushort, uint)
"""

KINDS = """8unorm 8unorm_srgb 8snorm 8uint 8sint 16unorm 16snorm 16uint 16sint 16float
    32uint 32sint 32float""".split()  # noqa: SIM905
FORMATS = [
    *(f"rgba{kind}" for kind in KINDS),
    *("bgra8unorm", "bgra8unorm_srgb", "r8unorm", "rg8snorm", "r16float", "rg32sint"),
]
RARER = [order + kind for order in ("r", "rg") for kind in KINDS]
HEIGHT, WIDTH = 17, 19


class Format:
    def __init__(self, name):
        self.order, bits, self.kind = re.match(r"(\D+)(\d+)([a-z]+)", name).groups()
        self.is_srgb = name.endswith("srgb")
        self.dtype = np.dtype(
            {"u": "uint", "s": "int", "f": "float"}[self.kind[0]] + bits
        )
        self.wide = {"uint": "uint32", "sint": "int32"}.get(self.kind, "float32")
        self.places = ["rgba".index(letter) for letter in self.order]

    def random(self, generator):
        shape = (HEIGHT, WIDTH, len(self.order))
        if self.kind == "float":
            return (100 * generator.standard_normal(shape)).astype(self.dtype)
        ends = np.iinfo(self.dtype)
        texels = generator.integers(ends.min, ends.max, shape, self.dtype, True)
        texels[0, 0], texels[0, 1] = ends.min, ends.max
        return texels

    def decoded(self, texels):
        values = texels.astype(np.float64)
        if self.kind.endswith("norm"):
            values = np.maximum(values / np.iinfo(self.dtype).max, -1)
        colors = np.zeros((*texels.shape[:2], 4)) + np.array([0, 0, 0, 1])
        colors[..., self.places] = values
        if self.is_srgb:
            c = colors[..., :3]
            c[...] = np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)
        return colors

    def encoded(self, colors):
        """Normalised channels are left unrounded."""
        colors = colors.astype(np.float64)
        if self.kind == "float":
            return colors[..., self.places].astype(self.dtype)
        ends = np.iinfo(self.dtype)
        if self.kind.endswith("int"):
            return np.clip(colors[..., self.places], ends.min, ends.max)
        colors = np.clip(np.nan_to_num(colors), -1 if ends.min else 0, 1)
        if self.is_srgb:
            c = colors[..., :3]
            c[...] = np.where(c < 0.0031308, 12.92 * c, 1.055 * c ** (1 / 2.4) - 0.055)
        return colors[..., self.places] * ends.max


def random_colors(generator, wide, shape):
    if wide == "float32":
        colors = generator.uniform(-1.3, 1.3, shape).astype(wide)
        colors[1, :3] = np.array([np.nan, np.inf, -np.inf])[:, None]
        return colors
    bits = generator.integers(0, 2**32, shape, np.uint32).view(wide)
    return bits >> generator.integers(0, 32, shape).astype(wide)


@pytest.mark.parametrize(
    ("name", "narrow"),
    [
        *((name, None) for name in FORMATS),
        *(
            pytest.param(name, None, marks=pytest.mark.slow)
            for name in RARER
            if name not in FORMATS
        ),
        ("rgba8unorm", "half"),
        ("rgba16float", "half"),
        ("rgba8sint", "short"),
        ("rgba16uint", "ushort"),
    ],
)
def test_a_format_within_and_outside_its_edges(ml, device, name, narrow):
    generator = np.random.default_rng(1)
    format = Format(name)
    texels = format.random(generator)
    # The grid is rounded up, and the target is a window of a larger picture.
    grid = (HEIGHT + 2, WIDTH + 3, 4)
    canvas = np.full((*grid[:2], len(format.order)), 77, format.dtype)
    seen = np.full(grid, 77, format.wide)
    colors = random_colors(generator, format.wide, grid)
    if narrow:
        dtype = {"half": "float16", "short": "int16", "ushort": "uint16"}[narrow]
        colors = colors.astype(dtype).astype(format.wide)
    kernel = ml.compile(SOURCE, device)[narrow or format.wide.removesuffix("32")]
    target = canvas[:HEIGHT, :WIDTH]
    textures = ml.Texture(texels, name), ml.Texture(target, name)
    kernel(*textures, seen, colors, threads=grid[1::-1])

    expected = np.zeros(grid) + np.array([0, 0, 0, len(format.order) < 4])
    expected[:HEIGHT, :WIDTH] = format.decoded(texels)
    rounding = 2**-11 if narrow == "half" else 2e-6 if format.is_srgb else 2**-23
    is_norm = format.kind.endswith("norm")
    np.testing.assert_allclose(seen, expected, rounding if is_norm else 0)
    if is_norm:
        assert (seen[0, 1, format.places] == 1).all() or format.is_srgb
    exact = format.encoded(colors[:HEIGHT, :WIDTH])
    np.testing.assert_allclose(target, exact, 0, 0.505 if is_norm else 0)
    assert (canvas[HEIGHT:] == 77).all() and (canvas[:, WIDTH:] == 77).all()


@pytest.mark.parametrize(
    ("dtype", "kernel", "value"),
    [("uint8", "float", 0.2), ("uint8", "uint", 51), ("float16", "float", 51)],
)
def test_a_plain_array_has_the_format_that_suits(ml, device, dtype, kernel, value):
    source, target = np.full((2, 3), 51, dtype), np.zeros((2, 3), dtype)
    seen = np.zeros((2, 3, 4), kernel + "32")
    colors = np.full_like(seen, value)
    ml.compile(SOURCE, device)[kernel](source, target, seen, colors, threads=(3, 2))
    np.testing.assert_allclose(seen[1, 2], [value, 0, 0, 1], 1e-6)
    assert (target == 51).all()

"""Samples and gathers, against a reference in float64."""

import itertools

import numpy as np
import pytest

ARGUMENTS = """sampler s, device float4* seen, device const float4* points,
    uint i [[thread_position_in_grid]]"""
MODES = "clamp_to_edge clamp_to_zero clamp_to_border repeat mirrored_repeat".split()  # noqa: SIM905
BORDERS = {
    "transparent_black": [0, 0, 0, 0],
    "opaque_black": [0, 0, 0, 1],
    "opaque_white": [1, 1, 1, 1],
}
# The array's shape without channels, the filtered axes, and the call's arguments.
KINDS = {
    "texture1d": ((7,), 1, "p.x"),
    "texture1d_array": ((3, 7), 1, "p.x, uint(p.w)"),
    "texture2d": ((5, 7), 2, "p.xy"),
    "texture2d_array": ((3, 5, 7), 2, "p.xy, uint(p.w)"),
    "texture3d": ((3, 5, 7), 3, "p.xyz"),
}


def texel(image, index, modes, border):
    """`index` is along x, y and z."""
    inside = []
    for i, count, mode in zip(index, image.shape[-2::-1], modes, strict=False):
        if mode == "repeat":
            i %= count
        elif mode == "mirrored_repeat":
            i = i % count if i // count % 2 == 0 else count - 1 - i % count
        elif mode == "clamp_to_edge":
            i = min(max(i, 0), count - 1)
        elif not 0 <= i < count:
            is_zero = mode == "clamp_to_zero"
            return np.array([0, 0, 0, image.shape[-1] < 4] if is_zero else border)
        inside.insert(0, i)
    return np.array([*image[tuple(inside)], *[0, 0, 0, 1][image.shape[-1] :]])


def taps(u, filter):
    """The indices and weights along one axis."""
    if filter == "nearest":
        return [(int(np.floor(u)), 1)]
    first = int(np.floor(u - 0.5))
    t = u - 0.5 - first
    if filter == "linear":
        return [(first, 1 - t), (first + 1, t)]
    spline = [[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]
    return list(enumerate(t ** np.arange(4) @ np.array(spline) / 2, first - 1))


def sample(image, point, filter, modes, border=(0, 0, 0, 0)):
    total = np.zeros(4)
    for tap in itertools.product(*(taps(u, filter) for u in point)):
        index, weights = zip(*tap, strict=True)
        total += np.prod(weights) * texel(image, index, modes, border)
    return total


class Scene:
    """A random texture, and points within it and up to two widths away."""

    def __init__(self, ml, device, kind="texture2d", channels=4):
        self.ml, self.device, self.kind = ml, device, kind
        shape, axes, self.place = KINDS[kind]
        generator = np.random.default_rng(2)
        self.image = generator.random((*shape, channels), np.float32)
        self.size = np.array(shape[::-1][:axes])
        count = 120
        # A quarter of a texel from any place where rounding would choose a side.
        whole = generator.integers(-2 * self.size, 3 * self.size, (count, axes))
        whole[::2] = generator.integers(-1, self.size + 1, (count // 2, axes))
        self.points = whole + generator.choice([0.2, 0.3, 0.7, 0.8], (count, axes))
        self.layers = generator.integers(0, 5, count)

    def run(self, call, sampler=None, pixels=False, preamble=""):
        source = f"""using namespace metal; {preamble}
            kernel void k({self.kind}<float> image, {ARGUMENTS}) {{
              const float4 p = points[i];
              seen[i] = image.{call};
            }}"""
        points = np.zeros((len(self.points), 4), np.float32)
        points[:, : len(self.size)] = self.points / (1 if pixels else self.size)
        points[:, 3] = self.layers
        seen = np.full_like(points, np.nan)
        kernel = self.ml.compile(source, self.device)["k"]
        kernel(
            self.image, sampler or self.ml.Sampler(), seen, points, threads=len(seen)
        )
        return seen

    def each(self):
        for point, layer in zip(self.points, self.layers, strict=True):
            is_array = self.kind.endswith("array")
            yield self.image[min(layer, 2)] if is_array else self.image, point

    def assert_samples(self, seen, *settings, offset=0):
        expected = [sample(image, p + offset, *settings) for image, p in self.each()]
        np.testing.assert_allclose(seen, expected, 0, 2e-5)


def usual_or_slow(kind, filter, mode):
    is_usual = (kind, filter) == ("texture2d", "linear") or (
        MODES.index(mode)
        == (list(KINDS).index(kind) + len(filter) + ord(filter[0])) % 5
    )
    return pytest.param(kind, filter, mode, marks=[] if is_usual else pytest.mark.slow)


@pytest.mark.parametrize(
    ("kind", "filter", "mode"),
    [
        usual_or_slow(*each)
        for each in itertools.product(KINDS, ["nearest", "linear", "bicubic"], MODES)
    ],
)
def test_a_bound_sampler(ml, device, kind, filter, mode):
    scene = Scene(ml, device, kind)
    sampler = ml.Sampler(filter=filter, address=mode, border_color="opaque_white")
    seen = scene.run(f"sample(s, {scene.place})", sampler)
    scene.assert_samples(seen, filter, [mode] * 3, BORDERS["opaque_white"])


@pytest.mark.parametrize("border", BORDERS)
def test_a_constexpr_sampler_in_pixels_with_an_offset(ml, device, border):
    scene = Scene(ml, device)
    preamble = f"""constexpr sampler fixed(coord::pixel, filter::linear,
        t_address::clamp_to_border, border_color::{border});"""
    seen = scene.run("sample(fixed, p.xy, int2(2, -1))", None, True, preamble)
    modes = ["clamp_to_edge", "clamp_to_border"]
    scene.assert_samples(seen, "linear", modes, BORDERS[border], offset=(2, -1))


def test_a_mode_for_each_axis_and_a_texture_with_no_alpha(ml, device):
    scene = Scene(ml, device, "texture3d", channels=2)
    modes = ["mirrored_repeat", "clamp_to_zero", "repeat"]
    seen = scene.run("sample(s, p.xyz)", ml.Sampler(filter="linear", address=modes))
    scene.assert_samples(seen, "linear", modes)


@pytest.mark.parametrize(
    ("option", "filter"),
    [
        ("level(0)", "nearest"),
        ("level(1)", "linear"),
        ("bias(-1), min_lod_clamp(1)", "linear"),
        ("gradient2d(float2(0.1, 0), float2(0, 0.1))", "nearest"),
        ("gradient2d(float2(0.1, 0), float2(0, 0.3))", "linear"),
    ],
)
def test_the_level_of_detail_chooses_the_filter(ml, device, option, filter):
    scene = Scene(ml, device)
    seen = scene.run(f"sample(s, p.xy, {option})", ml.Sampler(min_filter="linear"))
    scene.assert_samples(seen, filter, ["clamp_to_edge"] * 2)


@pytest.mark.parametrize("kind", ["texture2d", "texture2d_array"])
def test_gather(ml, device, kind):
    scene = Scene(ml, device, kind)
    call = f"gather(s, {scene.place}, int2(1, 0), component::z)"
    seen = scene.run(call, ml.Sampler(address="repeat"))
    for values, (image, point) in zip(seen, scene.each(), strict=True):
        x, y = np.floor(point - 0.5).astype(int) + np.array([1, 0])
        corners = [(x, y + 1), (x + 1, y + 1), (x + 1, y), (x, y)]
        expected = [texel(image, each, ["repeat"] * 2, None)[2] for each in corners]
        assert list(values) == expected


@pytest.mark.parametrize("mode", ["clamp_to_edge", "mirrored_repeat"])
def test_no_coordinate_reads_outside_the_texture(ml, device, mode):
    scene = Scene(ml, device)
    scene.image = np.pad(np.ones_like(scene.image), [(4, 4), (4, 4), (0, 0)])[
        4:-4, 4:-4
    ]
    wild = [np.nan, np.inf, -np.inf, 3e9, -3e9, 1e30]
    scene.points = np.random.default_rng(3).choice(wild, scene.points.shape)
    assert (scene.run("sample(s, p.xy)", ml.Sampler(address=mode)) == 1).all()

import numpy as np
import pytest

Image = pytest.importorskip("PIL.Image")

SOURCE = """using namespace metal;
kernel void shift(texture2d<float, access::write> target [[texture(0)]],
                  texture2d<float> source [[texture(1)]], sampler s [[sampler(0)]],
                  constant float& by [[buffer(0)]],
                  uint2 at [[thread_position_in_grid]]) {
  target.write(source.sample(s, (float2(at) + float2(by, 0)) / float2(7, 5)), at);
}
"""
PIXELS = np.random.default_rng(6).integers(0, 256, (5, 7, 4), np.uint8)


@pytest.fixture
def shift(metalloid, tmp_path):
    (tmp_path / "shift.metal").write_text(SOURCE)
    Image.fromarray(PIXELS).save(tmp_path / "in.png")

    def run(target="out.png:5,7", by=0.5, role="--out", sampler="repeat", **options):
        return metalloid(
            *("run", "shift.metal", "--threads", "7,5", "--in", "source=in.png"),
            *(role, f"target={target}", "--sampler", f"s={sampler}"),
            *("--set", f"0={by}"),
            **options,
        )

    return run


@pytest.mark.parametrize("mode", ["RGBA", "RGB", "P", "L", "LA", "1"])
def test_every_kind_of_png_is_read_as_rgba(shift, tmp_path, mode):
    picture = Image.fromarray(PIXELS[..., : 4 if "A" in mode else 3]).convert(mode)
    picture.save(tmp_path / "in.png")
    shift(by=2.5, sampler="nearest,repeat")
    expected = np.roll(np.array(picture.convert("RGBA")), -2, 1)
    assert (np.array(Image.open(tmp_path / "out.png")) == expected).all()


def test_sixteen_bits_to_an_array_and_to_a_grey_picture(shift, tmp_path):
    grey = np.arange(35, dtype=np.uint16).reshape(5, 7) * 1801
    Image.fromarray(grey).save(tmp_path / "in.png")
    shift("out.npy:5,7")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), grey / 65535, 1e-6)
    shift("out.png:5,7,1")
    assert (np.array(Image.open(tmp_path / "out.png")) == np.rint(grey / 257)).all()


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty"])
def test_a_damaged_png(shift, tmp_path, damage):
    data = bytearray((tmp_path / "in.png").read_bytes())
    data[80] ^= damage == "flipped"
    (tmp_path / "in.png").write_bytes(data[: {"cut": 90, "empty": 0}.get(damage)])
    assert "[--in source] 'in.png' is damaged" in shift(status=1)
    assert not (tmp_path / "out.png").exists()


def test_wrong_usage(shift):
    assert "HEIGHT,WIDTH" in shift("out.png:5,7,3", status=1)
    assert "HEIGHT,WIDTH" in shift("out.png", status=1)
    assert "would replace" in shift("in.png:5,7", status=1)
    assert "--in and --out" in shift("in.png", role="--inout", status=1)
    assert "mirrored_repeat" in shift(sampler="wrap", status=2)

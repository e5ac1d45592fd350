from pathlib import Path

import numpy as np
import pytest

PATH = Path(__file__).with_name("kernels.metal")
GRID = {"threads": (7, 5)}


@pytest.fixture
def kernels(ml, device):
    return ml.load(PATH, device)


@pytest.fixture
def picture():
    return np.random.default_rng(4).integers(0, 256, (5, 7, 4), np.uint8)


def test_every_frameworks_array_goes_in_as_it_is(ml, arrays, picture):
    invert = ml.load(PATH, "cpu")["invert"]
    plain, swapped = (arrays.put(np.zeros_like(picture)) for _ in range(2))
    invert(plain, arrays.put(picture), **GRID)
    invert(ml.Texture(swapped, "bgra8unorm"), arrays.put(picture), **GRID)
    assert (arrays.get(plain) == 255 - picture).all()
    assert (arrays.get(swapped) == 255 - picture[..., [2, 1, 0, 3]]).all()


def test_a_flipped_and_cropped_view(kernels, picture):
    target = np.zeros((5, 4, 4), np.uint8)
    kernels["invert"](target, picture[::-1, 2:6], **GRID)
    assert (target == 255 - picture[::-1, 2:6]).all()


def test_each_kind_is_read_written_and_measured(kernels):
    shapes = [(7,), (4, 6), (2, 3, 5), (3, 4, 6), (5,)]
    before = [np.arange(np.prod(s), dtype=np.uint32).reshape(s) for s in shapes]
    after = [each.copy() for each in before]
    sizes = np.zeros(12, np.uint32)
    kernels["kinds"](*after, sizes, threads=(8, 8, 4))
    for old, new, step in zip(before, after, [4, 3, 2, 1, 5], strict=True):
        assert (new == old + step).all()
    assert list(sizes) == [7, 6, 4, 5, 3, 2, 6, 4, 3, 5, 3, 1]


def test_atomics(ml, kernels):
    cells = np.array([[0, 0, 0, 0, 0], [-1, 0, 0, 0, 6]], np.int32)
    kernels["tally"](cells, threads=999)
    assert cells.tolist() == [[498501, -1998, -998, 998, 511], [-4, 999, 2997, 6, 9]]
    with pytest.raises(ml.ArgumentError, match=r"atomics on '.*cells'.*r32sint"):
        kernels["tally"](cells.astype(np.int16), threads=1)


@pytest.mark.parametrize("has_mask", [False, True])
def test_textures_that_are_chosen_passed_on_or_absent(kernels, picture, has_mask):
    odd = np.random.default_rng(5).random((5, 7, 4), np.float32)
    odd.flags.writeable = False
    target = np.zeros_like(odd)
    masks = [np.full((5, 7), 0.5, np.float16)] * has_mask
    kernel = kernels.kernel("checkers", {"has_mask": has_mask})
    kernel(target, picture, odd, *masks, **GRID)
    is_odd = np.indices((5, 7, 1)).sum(0) % 2
    expected = np.where(is_odd, odd, picture / 255) / (1 + has_mask)
    np.testing.assert_allclose(target, expected, 1e-6)


def test_a_kernel_that_cooperates(kernels, random):
    image = random(3, 40, 2)
    expected = image[:, ::-1].copy()
    kernels["mirror_rows"](image, threads=(40, 3), group_size=(40, 1))
    assert (image == expected).all()


def test_the_checker_finds_races_and_unwritten_texels(kernels, picture):
    target = np.zeros(picture.shape, np.float16)
    invert = kernels["invert"]
    rounded_up = invert.check(target, picture, threads=(8, 8), outputs=["target"])
    assert rounded_up.findings == []
    short = invert.check(target, picture, threads=(7, 4), outputs=["target"])
    assert [(each.buffer, each.element) for each in short.findings] == [("target", 28)]
    race = kernels["smear"].check(picture, **GRID).findings[0]
    assert "race" in race.kind and (race.buffer, race.line) == ("image", 24)
    cells = np.zeros((2, 5), np.int32)
    assert kernels["tally"].check(cells, threads=64).ok


def test_the_checker_passes_samplers(ml, kernels, picture):
    target = np.zeros_like(picture)
    sampler = ml.Sampler(filter="bicubic", address="repeat")
    assert kernels["shift"].check(target, picture, sampler, 9.5, **GRID).findings == []
    checkers = kernels.kernel("checkers", {"has_mask": False})
    assert checkers.check(target, picture, picture, **GRID).findings == []


def test_tune_and_bench(ml, device, picture, tmp_path, monkeypatch):
    monkeypatch.setenv("METALLOID_CACHE_DIR", str(tmp_path))
    invert = ml.load(PATH, device)["invert"]
    target = ml.Texture(np.zeros_like(picture), "bgra8unorm")
    expected = 255 - picture[..., [2, 1, 0, 3]]
    invert.bench(target, picture, **GRID, reference={"target": expected})
    with pytest.raises(ml.CheckError, match="differs from its reference"):
        invert.bench(target, picture, **GRID, reference={"target": 255 - picture})
    assert invert.tune(target, picture, **GRID).candidates
    assert not target.array.any()


def test_a_sequence_changes_its_sampler(ml, picture):
    target = np.zeros_like(picture)
    steps = ml.Sequence()
    source = ml.Texture(picture, "rgba8unorm")
    steps.add(ml.load(PATH, "cpu")["shift"], target, source, ml.Sampler(), 2, **GRID)
    steps.replay()
    assert (target == picture[:, [2, 3, 4, 5, 6, 6, 6]]).all()
    steps.replay(s=ml.Sampler(address="repeat"), by=3)
    assert (target == np.roll(picture, -3, 1)).all()


@pytest.mark.slow
def test_a_traced_call_does_not_lose_a_format(ml, torch, picture):
    from torch.fx.experimental.proxy_tensor import make_fx

    invert = ml.load(PATH, "cpu")["invert"]

    def inverted(source, format):
        target = torch.zeros_like(source)
        invert(ml.Texture(target, format), source, **GRID)
        return target

    source = torch.tensor(picture)
    assert torch.equal(
        make_fx(lambda x: inverted(x, None))(source)(source), 255 - source
    )
    with pytest.raises(ml.ArgumentError, match="cannot trace"):
        make_fx(lambda x: inverted(x, "bgra8unorm"))(source)


def zeros(*shape, dtype="uint8"):
    return np.zeros(shape, dtype)


@pytest.mark.parametrize(
    ("array", "format", "words"),
    [
        (zeros(7), None, r"Give \(height, width\) or \(height, width, channels\)"),
        (zeros(5, 7, 3), None, "add a fourth"),
        (zeros(0, 7, 4), None, "from 1 to"),
        (zeros(5, 7, dtype="float64"), None, "float64, which no texture of half"),
        (zeros(5, 7, 4), "rgba8uint", "Give rgba8unorm"),
        (zeros(5, 7, 2), "bgra8unorm", "has 4 of uint8"),
        (zeros(5, 7, 4), "rgba16float", "has 4 of float16"),
        (zeros(7, 5, 4).swapaxes(0, 1), None, "contiguous copy"),
        (zeros(141)[1:].reshape(5, 7, 4), None, "multiple of its texels' 4 bytes"),
        (np.frombuffer(bytes(140), "uint8").reshape(5, 7, 4), None, "read-only"),
    ],
)
def test_an_array_that_does_not_fit(ml, picture, array, format, words):
    invert = ml.load(PATH, "cpu")["invert"]
    with pytest.raises(ml.ArgumentError, match=f"target.*{words}"):
        invert(ml.Texture(array, format), picture, **GRID)


def test_an_argument_of_the_wrong_kind(ml, picture):
    shift = ml.load(PATH, "cpu")["shift"]
    sampler, number = ml.Sampler(), ml.Texture(zeros(1, dtype="float32"), "r32float")
    for arguments, words in [
        ((picture, 3, sampler, 0), "source.*Give an array or a Texture"),
        ((picture, sampler, sampler, 0), "source.*Give an array or a Texture"),
        ((picture, picture, picture, 0), "sampler s.*Give a Sampler"),
        ((picture, picture, sampler, sampler), "by.*is a Sampler"),
        ((picture, picture, sampler, number), "by.*is a Texture"),
    ]:
        with pytest.raises(ml.ArgumentError, match=words):
            shift(*arguments, **GRID)


def test_settings_that_do_not_exist(ml, picture):
    with pytest.raises(ml.ArgumentError, match=r"'bc1_rgba' is not.*bgra8unorm"):
        ml.Texture(picture, "bc1_rgba")
    with pytest.raises(ml.ArgumentError, match=r"'filter' is 'cubic'.*'bicubic'"):
        ml.Sampler(filter="cubic")
    with pytest.raises(ml.ArgumentError, match="pixel coordinates"):
        ml.Sampler(coord="pixel", address="repeat")


@pytest.mark.parametrize(
    ("parameter", "body", "words"),
    [
        ("texturecube<float> t", "", "cube textures"),
        ("depth2d<float> t", "", "depth textures"),
        ("texture2d_ms<float> t", "", "multisample textures"),
        ("array<texture2d<float>, 2> t", "", "in arrays or argument buffers"),
        ("constant Held& h", "h.t.read(uint2(0));", "in arrays or argument buffers"),
        ("texture2d<float> t", "t.write(0, uint2(0));", "needs access::write"),
        ("texture2d<float, access::write> t", "t.read(uint2(0));", "cannot be read"),
        ("texture1d<float, access::read> t", "t.sample({}, 0);", "access::sample"),
        ("texture2d<bool> t", "", "holds half, float"),
        ("device float* t [[texture(0)]]", "", "not supported"),
    ],
)
def test_what_is_refused(ml, parameter, body, words):
    held = "using namespace metal; struct Held { texture2d<float> t [[id(0)]]; };"
    with pytest.raises(ml.CompileError, match=f"(?s):2:.*{words}|{words}.*:2:"):
        ml.compile(f"{held}\nkernel void k({parameter}) {{ {body} }}", "cpu")["k"]

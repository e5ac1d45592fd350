"""NumPy writes each file, `run --inout` reads and saves it, and NumPy reads it."""

import io
import resource
import struct

import numpy as np
import pytest

BUFFERS = 20
TYPES = "b1 i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8".split()  # noqa: SIM905


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(text)) + text.encode() + data


def described(descr="'<f4'", shape="(1,)", data=bytes(4)):
    text = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"
    return with_header(text, data)


@pytest.fixture
def run_on(metalloid, kernels, tmp_path):
    def run(files, *more, **options):
        bindings = list(more)
        for index in range(BUFFERS - len(more) // 2):
            contents = files[min(index, len(files) - 1)]
            (tmp_path / f"{index}.npy").write_bytes(contents)
            bindings += ["--inout", f"{index}={index}.npy"]
        launch = ("run", kernels, "--kernel", "untouched", "--threads", 1)
        return metalloid(*launch, *bindings, **options)

    return run


@pytest.fixture
def assert_kept(run_on, tmp_path):
    def check(arrays, version=None):
        run_on([saved(array, version) for array in arrays])
        for index, array in enumerate(arrays):
            result = np.load(tmp_path / f"{index}.npy", max_header_size=1 << 20)
            expected = array.astype(array.dtype.newbyteorder("<"))
            np.testing.assert_array_equal(result, expected, strict=True)

    return check


@pytest.mark.parametrize(
    ("version", "byte_order", "order"),
    [((1, 0), "<", "C"), ((2, 0), ">", "C"), ((3, 0), ">", "F")],
)
def test_every_type_and_shape(assert_kept, version, byte_order, order):
    random = np.random.default_rng(1)
    shapes = [(), (0,), (3, 0, 2), (7,), (1, 5), (5, 1, 3), (2, 3, 4, 5)]
    cases = [(t, (3, 4, 2)) for t in TYPES] + [("f4", shape) for shape in shapes]
    arrays = []
    for code, shape in cases:
        values = np.asarray(random.integers(0, 2 if code == "b1" else 127, shape))
        values = values * (1 + 2j) if code == "c8" else values
        arrays.append(values.astype(byte_order + code, order=order))
    assert_kept(arrays, version)


@pytest.mark.filterwarnings("ignore:Stored array in format")
def test_records(assert_kept):
    random = np.random.default_rng(2)
    inner = [("it's", ">u2", (2, 3)), ("tag", "S3")]
    dtypes = [
        np.dtype("V12"),
        np.dtype([("a", "u1"), ("é", ">f4")], align=True),
        np.dtype([("名", inner, (2,)), (("title", "b"), "<i8"), ("z", ">c8")]),
        np.dtype([(f"field_{i}", "u1") for i in range(4000)]),
    ]
    arrays = [
        random.integers(1, 100, 6 * d.itemsize, "u1").view(d).reshape(2, 3).T
        for d in dtypes
    ]
    assert_kept(arrays)


def test_headers_from_other_writers(run_on, tmp_path):
    text = '{"shape":(2L,1L),"fortran_order":False,"descr":"=i2"}'
    run_on([with_header(text, struct.pack("<2h", 5, -6))])
    assert np.load(tmp_path / "0.npy").tolist() == [[5], [-6]]


TERABYTE = described(shape=f"({1 << 38},)")
BAD_FILES = {
    "not a .npy file": b"1,2,3\n",
    ".npz archive": b"PK\x03\x04" + bytes(30),
    "version is 4": b"\x93NUMPY\x04\x00" + bytes(30),
    "ends inside its header": described()[:30],
    "4294967295 bytes, and the limit": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    "claims 1099511627776 bytes of data, and only 4": TERABYTE,
    "more than 2^64": described(shape=f"({1 << 40}, {1 << 40})"),
    "malformed": described(shape="(-1,)"),
    "lacks": with_header("{'shape': ()}"),
    "descr twice": described(descr="'<c8', 'descr': '>V3'"),
    "axes": described(shape="(" + "1," * 100 + ")"),
    "levels of records": described(descr="[('a'," * 100_000),
    "no size": described(descr="[]", shape=f"({1 << 62},)"),
    "no type like '|O'": saved(np.array([None])),
    "no type like '<c16'": saved(np.zeros(1, "c16")),
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_bad_files_are_refused(run_on, words):
    message = run_on([BAD_FILES[words]], status=1)
    assert words in message
    assert "'0.npy'" in message


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def test_a_pipe_takes_memory_only_for_its_data(run_on):
    from_pipe = ([described()], "--in", "t=/dev/stdin")
    assert "Ran" in run_on(*from_pipe, input=saved(np.zeros(400_000)))
    message = run_on(*from_pipe, input=TERABYTE, status=1, preexec_fn=limit_memory)
    assert "claims 1099511627776 bytes" in message

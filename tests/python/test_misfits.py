"""Grids and arrays that do not fit their kernel: rules 12 and 13."""

import ctypes

import numpy as np
import pytest

GRID = "[[thread_position_in_grid]]"
GROUP = "[[threadgroup_position_in_grid]]"
INDEX = "[[thread_index_in_threadgroup]]"
LANE = "[[thread_index_in_simdgroup]]"
SIMD = "[[simdgroup_index_in_threadgroup]]"


def counter(ml, built_ins, value):
    source = f"kernel void k(device uint* y, {built_ins}) {{ y[{value}] = 1; }}"
    return ml.compile(source)["k"]


@pytest.mark.parametrize(
    ("built_ins", "value", "threads", "group_size"),
    [
        (f"uint i {GRID}", "i", (3, 4), None),
        (f"uint i {GRID}", "i", (1, 1, 2), None),
        (f"ushort2 i {GRID}", "i.x + 3 * i.y", (3, 4, 2), None),
        (f"uint g {GROUP}", "g", (2, 2), 1),
        (f"uint g {GROUP}, uint t {INDEX}", "4 * g + t", (8, 2), 4),
        (f"uint i {GRID}, uint t {INDEX}", "i", (4, 2), (4, 2)),
        (f"uint g {GROUP}, uint lane {LANE}", "32 * g + lane", (32, 2), (32, 2)),
        (f"uint i {GRID}, uint s {SIMD}", "i + 4 * s", (4, 2), (4, 2)),
    ],
)
def test_an_unseen_axis_is_refused(ml, built_ins, value, threads, group_size):
    kernel, y = counter(ml, built_ins, value), np.zeros(64, np.uint32)
    grid = {"threads": threads, "group_size": group_size}
    for call in (kernel, kernel.bench):
        with pytest.raises(ml.LaunchError, match="cannot tell them apart"):
            call(y, **grid)
    with pytest.raises(ml.LaunchError, match="cannot tell them apart"):
        ml.Sequence().add(kernel, y, **grid)
    assert not y.any()


@pytest.mark.parametrize(
    ("built_ins", "value", "threads", "group_size"),
    [
        (f"uint i {GRID}", "i", (12, 1, 1), None),
        (f"uint i {GRID}", "i", (12, 0, 5), None),
        (f"uint2 i {GRID}", "i.x + 3 * i.y", (3, 4, 1), None),
        (f"uint g {GROUP}, uint t {INDEX}", "8 * g + t", (8, 2), (4, 2)),
        (f"uint i {GRID}, uint s {SIMD}", "i + 32 * s", (32, 2), (32, 2)),
        (f"uint g {GROUP}, uint lane {LANE}", "32 * g + lane", (8, 4), (8, 4)),
        (f"uint g {GROUP}", "g + metal::simd_prefix_exclusive_sum(1)", (8, 4), (8, 4)),
    ],
)
def test_threads_that_can_be_told_apart_run(ml, built_ins, value, threads, group_size):
    y = np.zeros(64, np.uint32)
    counter(ml, built_ins, value)(y, threads=threads, group_size=group_size)
    assert y.sum() == np.prod(threads)


def test_an_atomic_tells_threads_apart(ml):
    source = f"""using namespace metal;
        kernel void k(device atomic_uint* y, uint i {GRID}) {{
        atomic_fetch_add_explicit(y + i, 1, memory_order_relaxed); }}"""
    y = np.zeros(3, np.uint32)
    ml.compile(source)["k"](y, threads=(3, 4))
    assert y.tolist() == [4, 4, 4]


def test_check_reports_an_unseen_axis(ml):
    kernel, y = counter(ml, f"uint i {GRID}", "i"), np.zeros(64, np.uint32)
    report = kernel.check(y, threads=(3, 4))
    assert not report.ok and "cannot tell them apart" in report.findings[0].message


TYPES = """
using namespace metal;
struct Body { float3 position; float mass; };
struct Options { int count; float scale; };
struct Base { uchar kind; };
enum class Mode : ushort { a, b };
struct Scene : Base { Mode mode; bool is_lit; Options parts[2]; float3x3 turn; };
struct Block { half scale; uchar codes[6]; };
struct Tagged { uint tag : 4, rest : 28; union { float real; int whole; }; };
"""


@pytest.fixture(scope="module")
def taking(ml):
    """Gives a kernel that sets y[0], for the type of its second parameter."""
    kernels = {}

    def kernel(kind):
        source = f"{TYPES} kernel void k(device int* y, {kind} p) {{ *y = 1; }}"
        if kind not in kernels:
            kernels[kind] = ml.compile(source)["k"]
        return kernels[kind]

    return kernel


def records(fields, shape=4, **layout):
    if layout:
        names, formats = zip(*fields, strict=True)
        fields = {"names": names, "formats": formats, **layout}
    return np.zeros(shape, np.dtype(fields, align=not layout))


class Options(ctypes.Structure):
    _fields_ = (("count", ctypes.c_int), ("scale", ctypes.c_float))


class Swapped(ctypes.Structure):
    _fields_ = (("scale", ctypes.c_float), ("count", ctypes.c_int))


BODY = [("position", "3f4"), ("mass", "f4")]
OPTIONS = [("count", "i4"), ("scale", "f4")]


def scene(parts=OPTIONS, turn="(3,4)f4"):
    fields = [("kind", "u1"), ("mode", "u2"), ("is_lit", "?")]
    fields += [("parts", (parts, 2)), ("turn", turn)]
    return records(fields, offsets=[0, 2, 4, 8, 32], itemsize=80)


def shaped(*shape, dtype="f4"):
    return np.zeros(shape, dtype)


MISFITS = [
    ("float3*", shaped(8, 3), "rows of 3"),
    ("half3*", shaped(2, 4, 3, dtype="f2"), "rows of 3"),
    ("uchar3*", shaped(4, 4, 3, 1, dtype="u1"), "rows of 3"),
    ("packed_float3*", shaped(6, 4), "rows of 4"),
    ("float3x3*", shaped(4, 3, 3), "padding"),
    ("float3x3*", shaped(4, 9), "padding"),
    ("float3x3*", shaped(12, 3), "padding"),
    ("float4x4&", shaped(4, 4, dtype="f8"), "the matrix holds float32"),
    ("float4x4*", shaped(4, 4, dtype="i4"), "the matrix holds float32"),
    ("half2x2*", shaped(2, 2), "the matrix holds float16"),
    ("Body*", shaped(4, 4), "padding"),
    ("Body*", shaped(4, 8, dtype="f8"), "no field of that type"),
    ("Options&", np.array([3, 4]), "no field of that type"),
    ("Body*", records(BODY), "records of 16 bytes"),
    ("Body&", records(BODY), "records of 16 bytes"),
    ("Options*", records([*OPTIONS, ("more", "f8")]), "records of 16 bytes"),
    ("Body*", records(BODY, itemsize=32), "'mass', float32 at byte 12"),
    ("Body*", records([("p", "3f4"), ("m", "f4")], itemsize=32), "lies in padding"),
    ("Body*", records([("p", "2f4")], itemsize=32), "only a part"),
    ("Options&", records(OPTIONS[::-1], ()), "'scale', float32 at byte 0"),
    ("Options&", records(OPTIONS[::-1])[0], "'scale', float32 at byte 0"),
    ("Options*", records([("a", "f4"), ("b", "f4")]), "'count', int32 at byte 0"),
    ("Options*", records([("scale", "i4"), ("count", "f4")]), "'scale'"),
    ("Options&", Swapped(), "'scale', float32 at byte 0"),
    ("Options*", (Swapped * 3)(), "'scale', float32 at byte 0"),
    ("Scene*", scene(parts=OPTIONS[::-1]), r"'parts\[0\].scale'"),
    ("Scene*", scene(turn="(3,3)f4"), "'turn'"),
]

FITS = [
    ("float3*", shaped(3, 4)),
    ("float3*", shaped(24)),
    ("packed_float3*", shaped(8, 3)),
    ("float4*", shaped(4, 3)),
    ("float3x3*", shaped(4, 3, 4)),
    ("float4x4&", shaped(4, 4)),
    ("float4x4*", shaped(128, dtype="u1")),
    ("Body*", shaped(4, 8)),
    ("Body*", shaped(4, 2, 4)),
    ("Block*", shaped(5, 6, dtype="u4")),
    ("Body*", records(BODY, offsets=[0, 16], itemsize=32)),
    ("Body*", records([("p", "4f4"), ("m", "f4"), ("unused", "3i4")])),
    ("Body*", records(BODY, 8).view(np.uint8)),
    ("Options*", records([("n", "u4"), ("s", "f4")])),
    ("Options&", Options()),
    ("Options*", (Options * 3)()),
    ("Options*", np.zeros(2, "V8")),
    ("Scene*", scene()),
    ("Block*", records([("scale", "f2"), ("codes", "3u2")])),
    ("Tagged*", records([("bits", "u4"), ("real", "f4")])),
    ("uchar*", records(BODY)),
]


def name_of(value):
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize(("kind", "given", "words"), MISFITS, ids=name_of)
def test_a_layout_that_does_not_fit_is_refused(ml, taking, kind, given, words):
    y = np.zeros(1, np.int32)
    with pytest.raises(ml.ArgumentError, match=words):
        taking(f"constant {kind}")(y, given, threads=1)
    assert y[0] == 0


@pytest.mark.parametrize(("kind", "given"), FITS, ids=name_of)
def test_a_layout_that_fits_runs(taking, kind, given):
    y = np.zeros(1, np.int32)
    taking(f"constant {kind}")(y, given, threads=1)
    assert y[0] == 1


@pytest.mark.parametrize("given", [shaped(4, 4), records(BODY)], ids=name_of)
def test_check_reports_a_layout(taking, given):
    kernel, y = taking("constant Body*"), np.zeros(1, np.int32)
    report = kernel.check(y, given, threads=1)
    assert [(each.id, each.severity) for each in report.findings] == [
        ("limit:p", "error")
    ]
    assert kernel.check(y, given, threads=1, waive="limit:p").ok


def test_a_sequence_checks_the_records_that_change(ml, taking):
    sequence, y = ml.Sequence(), np.zeros(1, np.int32)
    sequence.add(taking("constant Options&"), y, Options(), threads=1)
    with pytest.raises(ml.ArgumentError, match="'scale'"):
        sequence.replay(p=Swapped())
    with pytest.raises(ml.ArgumentError, match="'scale'"):
        sequence.set(0, p=Swapped())
    sequence.replay(p=Options())
    assert y[0] == 1


def test_rows_of_three_are_refused_from_every_framework(ml, taking, arrays):
    y, rows = arrays.put(np.zeros(1, np.int32)), arrays.put(shaped(8, 3, dtype="f2"))
    with pytest.raises(ml.ArgumentError, match="rows of 3"):
        taking("constant half3*")(y, rows, threads=1)


def test_a_drop_in_binds_memory_as_metal_does(ml, torch):
    from metalloid.torch import compile_shader

    source = "kernel void k(device float* y, constant float3* p) { *y = p[1].x; }"
    y = torch.zeros(1)
    compile_shader(source).k(y, torch.arange(24.0).reshape(8, 3))
    assert y.item() == 4


def test_a_masked_array_is_refused(ml, lib):
    masked = np.ma.masked_greater(np.array([1, 2, 1e20], np.float32), 5)
    plain = np.zeros(3, np.float32)
    for call in (
        lambda: ml.ops.sum(masked),
        lambda: ml.ops.softmax(plain, out=masked),
        lambda: ml.ops.einsum("i,i", plain, masked),
        lambda: lib["saxpy"](plain, masked, 1.0, threads=3),
        lambda: lib["saxpy"](plain, ml.strided(masked), 1.0, threads=3),
        lambda: lib["saxpy"](plain, plain, np.ma.masked, threads=3),
    ):
        with pytest.raises(ml.ArgumentError, match="masked array"):
            call()


REQUIRED = """template <int N> [[required_threads_per_threadgroup(N, 2, 1)]]
kernel void sized(device uint* y, uint2 i [[thread_position_in_grid]],
                  uint2 size [[dispatch_threads_per_threadgroup]]) {
  y[i.x + 16 * i.y] = 10 * size.x + size.y;
}
template [[host_name("k")]] kernel void sized<8>(device uint*, uint2, uint2);"""


def test_a_required_group_size_is_the_only_one(ml, device):
    kernel = ml.compile(REQUIRED, device)["k"]
    for size in (None, "auto", (8, 2)):
        y = np.zeros(64, np.uint32)
        kernel(y, threads=(16, 4), group_size=size)
        assert (y == 82).all()
    for size in (16, (2, 8), (8, 4)):
        with pytest.raises(ml.LaunchError, match=r"threadgroup\(8, 2, 1\)"):
            kernel(y, groups=1, group_size=size)
    assert kernel.tune(y, threads=(16, 4)).group_size == (8, 2, 1)


@pytest.mark.parametrize("size", ["", "0", "-1", "1, 1, 1, 1", "1.5"])
def test_a_required_group_size_is_positive_integers(ml, size):
    source = f"[[required_threads_per_threadgroup({size})]] kernel void k() {{}}"
    with pytest.raises(ml.CompileError, match="required_threads_per_threadgroup"):
        ml.compile(source)["k"]

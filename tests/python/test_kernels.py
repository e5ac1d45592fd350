import ctypes
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

PARTICLE = np.dtype([("mass", "f4"), ("count", "i4")])


class PackedParticle(ctypes.Structure):
    _fields_ = (("mass", ctypes.c_float), ("count", ctypes.c_int32))
    _layout_ = "ms"
    _pack_ = 4


def test_importing_loads_no_framework_and_patches_nothing(python):
    code = (
        "import sys; finders = list(sys.meta_path); import metalloid;"
        "print(finders == sys.meta_path,"
        " {'numpy', 'torch', 'mlx', 'cupy', 'jax', 'pytest'} & set(sys.modules))"
    )
    assert python("-c", code).strip() == "True set()"


def test_arguments_go_by_position_or_name(ml, lib, arrays, random):
    x, y = random(1001), random(1001)
    result = arrays.put(y)
    before = ml.launch_counts().get("saxpy", 0)
    lib["saxpy"](result, arrays.put(x), 2, threads=1000)
    lib["saxpy"](a=np.float32(0.5), x=arrays.put(x), y=result, threads=(1000, 1))
    lib["saxpy"](result, result, 9.0, threads=0)
    expected = np.append(y[:-1] + 2.5 * x[:-1].astype(float), y[-1])
    np.testing.assert_allclose(arrays.get(result), expected, atol=1e-5)
    assert ml.launch_counts()["saxpy"] == before + 2


def test_groups_and_threadgroup_memory(lib, arrays, random):
    x, sums = random(5, 48), arrays.put(np.full(5, np.nan, "f"))
    grid = {"groups": 5, "group_size": 48, "threadgroup_memory": {0: 192}}
    lib["row_sums"](sums, arrays.put(x), **grid)
    np.testing.assert_allclose(arrays.get(sums), x.sum(1, float), atol=1e-5)


def test_numbers_lists_bytes_and_records(lib, arrays):
    many = np.array([(1.5, 2), (0.25, 12)], PARTICLE)
    records = many[0], many[:1], np.array(many[0])
    for one in (*records, many[0].tobytes(), PackedParticle(1.5, 2)):
        out = arrays.put(np.full(6, np.nan, "f"))
        values = (255, 2**64 - 1, 5 + 1j, [7, 8, np.int8(-9)], one, many)
        lib["values"](out, *values, threads=1)
        assert arrays.get(out).tolist() == [255, 15, 4, -9, 3, 3]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("small", bad) for bad in (256, -1, 1.5, "7", None, [1, 2], 10**400)],
        *[("large", bad) for bad in (2**64, -(2**63) - 1, float("nan"))],
        ("pair", [1, 2, 3]),
        ("pair", [1, 1e39]),
        ("list", [1, "2"]),
        ("list", np.zeros(3, "f")),
        ("one", b"short"),
        ("one", 3),
        ("many", np.zeros(2, PARTICLE.newbyteorder())),
        ("many", np.array([None])),
        ("out", 1.0),
        ("out", bytes(24)),
        ("out", np.zeros(6)),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_value_names_its_parameter(ml, lib, name, value):
    many = np.zeros(2, PARTICLE)
    good = {"out": np.zeros(6, "f"), "small": 1, "large": 1, "pair": [1, 2]}
    good |= {"list": [1, 2, 3], "one": many[0], "many": many}
    with pytest.raises(ml.ArgumentError, match=rf"('{name}'| {name}\))"):
        lib["values"](**{**good, name: value}, threads=1)


def test_mistakes_in_a_call(ml, lib):
    k, x = lib["saxpy"], np.ones(4, "f")
    for error, words, arguments, keywords in [
        (ml.ArgumentError, "'a' of 'saxpy' is missing", (x, x), {"threads": 4}),
        (ml.ArgumentError, "given 4 arguments", (x, x, 1, 4), {}),
        (ml.ArgumentError, "'x' .* twice", (x, x, 1), {"x": x, "threads": 4}),
        (ml.ArgumentError, "'thread' .* not exist", (x, x, 1), {"thread": 4}),
        (ml.ArgumentError, "'grid' .* are threads, groups", (x, x, 1), {"grid": 4}),
        (ml.ArgumentError, "'threads' has -1", (x, x, 1), {"threads": -1}),
        (ml.ArgumentError, "'threads' has 4.0", (x, x, 1), {"threads": 4.0}),
        (ml.ArgumentError, "4 axes", (x, x, 1), {"threads": (1, 1, 1, 1)}),
        (ml.LaunchError, "no grid", (x, x, 1), {}),
        (ml.LaunchError, "both", (x, x, 1), {"threads": 4, "groups": 4}),
        (ml.LaunchError, "needs their size", (x, x, 1), {"groups": 4}),
    ]:
        with pytest.raises(error, match=words):
            k(*arguments, **keywords)
    assert (x == 1).all()


def test_a_parameter_that_is_named_like_a_keyword(ml):
    source = "kernel void f(device int& y, constant int& groups) { y = groups; }"
    k, y = ml.compile(source)["f"], np.zeros(1, "i")
    with pytest.raises(ml.ArgumentError, match=r"'groups' .* by position"):
        k(y, groups=3, threads=1)
    k(y, 3, threads=1)
    assert y[0] == 3


@pytest.mark.parametrize("truth", [np.True_, np.False_])
def test_a_define_may_be_a_bool_of_numpy(ml, truth):
    lib = ml.compile("#if ON\nkernel void f() {}\n#endif", defines={"ON": truth})
    assert ("f" in lib) == truth


def test_plans_and_lowered_limits(ml, lib, pytestconfig):
    device = ml.Device("cpu", max_group_size=96, max_threads_per_axis=200)
    k = ml.load(pytestconfig.rootpath / "tests/python/kernels.metal", device)["saxpy"]
    plan = k.plan(threads=1000, group_size=50)
    assert (plan.group_size, plan.total_threads, plan.slices) == ((50, 1, 1), 1000, 5)
    assert (k.max_group_size, lib["saxpy"].max_group_size) == (96, 1024)
    assert [(p.name, p.dtype, p.is_writable) for p in k.parameters] == [
        ("y", "float32", True),
        ("x", "float32", False),
        ("a", "float32", False),
    ]
    with pytest.raises(ml.LaunchError) as caught:
        k.plan(threads=1000, group_size=97)
    assert (caught.value.value, caught.value.limit) == (97, 96)

    memory = {"threadgroup_memory": {0: 1024}}
    with pytest.raises(ml.LaunchError, match="needs a group size"):
        lib["row_sums"].plan(threads=512, **memory)
    with pytest.raises(ml.LaunchError, match="6,144"):
        lib["row_sums"].plan(threads=24, group_size=256, **memory)
    for more in ({"group_size": 256, "partial_group": True}, {"group_size": "auto"}):
        assert lib["row_sums"].plan(threads=24, **more, **memory).total_threads == 24


def test_compile_options(ml, tmp_path):
    (tmp_path / "base.h").write_text("#define BASE 100")
    lib = ml.compile(
        """#include "base.h"
        constant int step [[function_constant(0)]];
        kernel void f(device int* y) { y[0] = BASE + TENS * 10 + ON + step; }""",
        include_dirs=[tmp_path],
        defines={"TENS": 3, "ON": True},
        constants={"step": 4},
    )
    y = np.zeros(1, "i")
    lib["f"](y, threads=1)
    assert (y[0], lib.names, "f" in lib, "g" in lib) == (135, ["f"], True, False)


def test_errors_of_compiling(ml, lib):
    with pytest.raises(ml.CompileError, match=r"(?s):2\b.*missing"):
        ml.compile("kernel void f(device int* y) {\n y[0] = missing; }")["f"]
    with pytest.raises(ml.Error, match="saxpy"):
        lib["saxpi"]
    with pytest.raises(ml.ArgumentError, match=r"absent\.metal"):
        ml.load("absent.metal")
    with pytest.raises(ml.ArgumentError, match=r"'my kernels/a\.metal'.*load\(\)"):
        ml.compile("my kernels/a.metal")
    assert ml.compile("// From a.metal").names == []
    with pytest.raises(ml.DeviceError):
        ml.compile("", device="cuda:99")
    for bad in ({"math": "quick"}, {"defines": ["A"]}, {"include_dirs": [3]}):
        with pytest.raises(ml.ArgumentError, match=next(iter(bad))):
            ml.compile("", **bad)


def test_a_long_launch_lets_threads_run_and_ctrl_c_stops_it(lib, random):
    spin, x = lib["spin"], random(64)
    spin(x, threads=1)
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer needs the GIL to fire. Left alone, the launch would take days.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        spin(x, threads=2**36)
    y = np.zeros(64, "f")
    lib["saxpy"](y, x, 1, threads=64)
    assert (y == x).all()


def test_threads_share_a_kernel(lib):
    def add_ones(y):
        for _ in range(200):
            lib["saxpy"](y, np.ones_like(y), 1, threads=y.size)

    results = [np.zeros(100 + 37 * index, "f") for index in range(8)]
    workers = [threading.Thread(target=add_ones, args=(y,)) for y in results]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert all((y == 200).all() for y in results)


def test_an_unrolling_hint_that_cannot_be_followed_prints_nothing(tmp_path):
    path = tmp_path / "k.metal"
    path.write_text("""kernel void k(device float* y, constant int& n) {
        #pragma unroll 4
        for (int i = 0; i < n; ++i) y[i] = metal::simd_sum(y[i]); }""")
    done = subprocess.run(
        [sys.executable, "-m", "metalloid", "translate", path, "--target", "cuda"],
        env=os.environ | {"METALLOID_CACHE": "0"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")

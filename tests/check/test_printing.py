"""`os_log`, `printf` and `assert`. A child prints, since the switches are its own."""

import sys

import metalloid as ml
import numpy as np
import pytest

from .harness import assert_clean, fresh, only, run

HEAD = """#include <metal_stdlib>
#include <metal_logging>
using namespace metal;
constant os_log own("metalloid", "test");
kernel void k(device float* y, uint i [[thread_position_in_grid]]) {
"""
LOGGING = {"MTL_LOG_LEVEL": "MTLLogLevelDebug", "MTL_LOG_TO_STDERR": "1"}
LEVELS = """own.log_debug("debug"); own.log_info("info"); own.log("notice");
    os_log_default.log_error("error"); os_log_default.log_fault("fault %u", i + 41);"""


@pytest.fixture(params=["cpu", "cuda:0"])
def printed(request, tmp_path):
    if request.param not in ml.devices():
        pytest.skip("There is no NVIDIA GPU here.")

    def lines_of(body, threads=1, **variables):
        script = (
            "import metalloid as ml, numpy as np\n"
            f"y = np.zeros({threads}, 'f4')\n"
            f"ml.compile({HEAD + body + 'y[i] = 1; }'!r}, device={request.param!r})"
            f"['k'](y, threads={threads}, group_size={threads})\n"
            "assert y.all()"
        )
        words = (sys.executable, "-c", script)
        return run(*words, status=0, folder=tmp_path, **variables).splitlines()

    return lines_of


def test_metals_switches_choose_the_levels(printed):
    assert printed(LEVELS) == []
    everything = ["debug", "info", "notice", "error", "fault 41"]
    assert printed(LEVELS, **LOGGING) == everything
    errors = {**LOGGING, "MTL_LOG_LEVEL": "MTLLogLevelError"}
    assert printed(LEVELS, **errors, METALLOID_CHECK="1") == everything[3:]


def test_printf_agrees_with_c(printed):
    body = r"""
    printf("%d %5u %#x %ld %lu %c %s 100%%\n", int(i) - 3, 7u, 255, -1l << 40,
           ~0ul, 'a', i ? "some" : "none");
    printf("%.2f %e %g %v3hlf %v2hhd %v2hhu %u\n", 1.5f, half(0.25f), bfloat(2.0f),
           packed_float3(1, 2, 3), char2(-1, 1), uchar2(255, 1), -1);"""
    assert printed(body) == [
        "%d %5u %#x %d %d %c %s 100%%" % (-3, 7, 255, -(2**40), 2**64 - 1, "a", "none"),  # noqa: UP031
        "1.50 2.500000e-01 2 1.000000,2.000000,3.000000 -1,1 255,1 4294967295",
    ]


def test_each_thread_prints_once_and_keeps_its_lanes(printed):
    body = r"""if (i % 2) printf("%u %u\n", i, simd_sum(1u));
    threadgroup_barrier(mem_flags::mem_none);"""
    assert sorted(printed(body, 64)) == sorted(f"{i} 16" for i in range(1, 64, 2))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ('"%n", y', "starts no conversion"),
        ('"%d %d", 1', "has no value"),
        ('"%s", 1', "does not suit %s"),
        ('"%s", y', "no string literal"),
        ('i ? "a" : "b"', "not one string literal"),
    ],
)
def test_a_format_that_could_read_anything_is_refused(call, words):
    with pytest.raises(ml.CompileError, match=f":6: error: .*{words}"):
        ml.compile(f"{HEAD}printf({call}); }}", device="cpu")["k"]


def test_bad_switches(monkeypatch):
    for name, value in {"MTL_LOG_LEVEL": "loud", "METALLOID_DEBUG": "yes"}.items():
        with monkeypatch.context() as patch:
            patch.setenv("MTL_LOG_TO_STDERR", "1")
            patch.setenv(name, value)
            with pytest.raises(ml.ArgumentError, match=f"{name} is '{value}'"):
                ml.compile(HEAD + "}", device="cpu")


def test_the_checker_warns_of_printf_and_prints_nothing(capfd):
    kernel = ml.compile(HEAD + 'printf("seen"); }', device="cpu")["k"]
    finding = only(kernel.check(fresh(1), threads=1))
    assert (finding.kind, finding.severity, finding.line) == ("limit", "warning", 6)
    assert not capfd.readouterr().out


def test_only_the_checker_evaluates_assertions():
    source = """constexpr int half_of(int n) { assert(n % 2 == 0); return n / 2; }
    static_assert(half_of(4) == 2, "");
    kernel void k(device float* y, uint i [[thread_position_in_grid]]) {
      y[i] = half_of(i == 5 ? 3 : 2);
    }"""
    kernel, y = ml.compile(source, device="cpu")["k"], fresh(8)
    finding = only(kernel.check(y, threads=8))
    assert (finding.kind, finding.line, finding.threads) == ("assert", 1, [(5, 0, 0)])
    assert_clean(kernel.check(y, threads=5))
    kernel(y, threads=8)
    np.testing.assert_array_equal(y, 1)
    silent = ml.compile("#define NDEBUG\n" + source, device="cpu")["k"]
    assert_clean(silent.check(y, threads=8))

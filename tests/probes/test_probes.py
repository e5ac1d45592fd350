"""Small kernels, each with its right result, on every device that is here.

A probe in a `.probes` file is a line `name -> verdict`, and then its indented
source. A line of that which starts with `{` opens the body of KERNEL. A verdict is

- a NumPy expression of gid, tid and lane, or a list that repeats to fill `out`;
- `refused or` and such an expression, for code of doubtful validity;
- `error:` and words of the CompileError;
- `rejected`, for a CompileError or the checker's `limit` warning.

The verdicts are model-labelled, from the specification and Clang's behaviour.
None was compared with Apple's compiler.
"""

import re
from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

HEAD = """#include <metal_stdlib>
using namespace metal;
#define BARRIER threadgroup_barrier(mem_flags::mem_threadgroup)
#define COUNT simd_sum(1.0f)
"""
KERNEL = """kernel void k(device float* out, device const float* in,
  device const int* n, uint gid [[thread_position_in_grid]],
  uint tid [[thread_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]])
"""
THREADS = 128
GRID = {"threads": THREADS, "group_size": 64}


def probes():
    for path in sorted(Path(__file__).parent.glob("*.probes")):
        text = path.read_text("utf-8")
        for name, verdict, body in re.findall(
            r"^(\w+) -> (.*)\n((?:  .*\n)+)", text, re.M
        ):
            source = HEAD + re.sub(r"^  \{", KERNEL + "{", body, count=1, flags=re.M)
            yield pytest.param(source, verdict, id=f"{path.stem}.{name}")


@pytest.fixture(scope="module", params=["cpu", "cuda:0"])
def device(request):
    if request.param not in ml.devices():
        pytest.skip("There is no NVIDIA GPU here.")
    return request.param


def arguments_for(kernel):
    """`in` counts from 1 and `n` from 0. A kernel with one buffer may add to it."""
    if len(kernel.parameters) == 1:
        return [np.zeros(4, np.uint32)], {"threads": 4, "group_size": 4}
    inputs = [np.arange(1, 1025, dtype=np.float32), np.arange(1024, dtype=np.int32)]
    return [np.full(THREADS, -777, np.float32), *inputs], GRID


def assert_gives(kernel, expression):
    arguments, grid = arguments_for(kernel)
    kernel(*arguments, **grid)
    gid = np.arange(THREADS)
    names = {"gid": gid, "tid": gid % 64, "lane": gid % 32, "where": np.where}
    expected = np.resize(np.float64(eval(expression, names)), arguments[0].size)
    np.testing.assert_allclose(arguments[0], expected, rtol=1e-6)


@pytest.mark.parametrize(("source", "verdict"), list(probes()))
def test_probe(source, verdict, device):
    if verdict.startswith("error: "):
        with pytest.raises(ml.CompileError, match=re.escape(verdict[7:])):
            ml.compile(source, device)["k"]
        return
    try:
        kernel = ml.compile(source, device)["k"]
    except ml.CompileError:
        if verdict.startswith(("rejected", "refused or")):
            return
        raise
    if verdict == "rejected":
        arguments, grid = arguments_for(kernel)
        report = kernel.check(*arguments, **grid)
        assert "limit" in [finding.kind for finding in report.findings]
    else:
        assert_gives(kernel, verdict.removeprefix("refused or "))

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

import itertools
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


SCALARS = [
    "bool",
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "half",
    "bfloat",
    "float",
]
LEFT_OUT = {"number": ["bool"], "integer": ["bool", "half", "bfloat", "float"]}


def read(path, head=""):
    pattern = r"^(\w+) -> (.*)\n((?:  .*\n)+)"
    for name, verdict, body in re.findall(pattern, path.read_text("utf-8"), re.M):
        code = re.sub(r"^  \{", KERNEL + "{", body, count=1, flags=re.M)
        yield name, HEAD + head + code, verdict


def probes():
    for path in sorted(Path(__file__).parent.glob("*.probes")):
        for name, source, verdict in read(path):
            yield pytest.param(source, verdict, id=f"{path.stem}.{name}")


def vector_probes():
    path = Path(__file__).with_name("each_vector.templates")
    for scalar, count in itertools.product(SCALARS, (2, 3, 4)):
        is_bool = scalar == "bool"
        head = f"""using T = {scalar}; using V = {scalar}{count};
            using P = packed_{scalar}{count};
            #define N {count}
            #define OF(x) T({"(x) % 3 == 0" if is_bool else "x"})
            #define FROM(x) V({", ".join(f"OF((x) + {i})" for i in range(count))})
            """
        names = {
            "N": count,
            "of": (lambda x: 1 * (x % 3 == 0)) if is_bool else np.int64,
        }
        # Vectors of three are padded, so they are the likeliest to go wrong.
        is_quick = count == 3 and scalar in ("bool", "half", "float")
        for name, source, verdict in read(path, head):
            if scalar in LEFT_OUT.get(name.split("_")[0], ()):
                continue
            yield pytest.param(
                source,
                verdict,
                names,
                id=f"{scalar}{count}.{name}",
                marks=() if is_quick else pytest.mark.slow,
            )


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


def assert_gives(kernel, expression, **names):
    arguments, grid = arguments_for(kernel)
    kernel(*arguments, **grid)
    gid = np.arange(THREADS)
    names |= {
        "gid": gid,
        "tid": gid % 64,
        "lane": gid % 32,
        "where": np.where,
        "np": np,
    }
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


@pytest.mark.parametrize(("source", "verdict", "names"), list(vector_probes()))
def test_each_vector(source, verdict, names, device):
    assert_gives(ml.compile(source, device)["k"], verdict, **names)

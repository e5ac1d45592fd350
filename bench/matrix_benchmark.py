"""Times products and attention beside PyTorch. See docs/matrices.md.

Each result is checked against float64 first. The exit status is 1 if one is
wrong, or if on a GPU a target is missed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import metalloid as ml
import torch
import torch.nn.functional as F
from matrix_reference import attention_error, poisoned, product_error, random
from metalloid import _core
from ops_benchmark import copy_rate, seconds_of
from torch import Tensor

IN_MSL = {"use_libraries": False}

# Scores that differ by several units, so that a wrong weight shows.
SHARPNESS = 12


@dataclass
class Case:
    name: str
    #: The least speed that is wanted, as a multiple of the peer's.
    target: float
    out: Tensor
    ours: Callable[[], object]
    error: Callable[[], float]
    peer_seconds: float


def einsum(device: str, dtype: torch.dtype) -> Iterator[Case]:
    batch, length = (272, 4096) if device == "cuda" else (4, 256)
    a, b = (random(batch, length, 40, dtype=dtype, device=device) for _ in "ab")
    subscripts = "b i d, b j d -> b i j"
    peer = seconds_of(lambda: torch.einsum(subscripts, a, b), device)
    out = poisoned(batch, length, length, like=a)
    ours = partial(ml.ops.einsum, subscripts, a, b, out=out)
    error = partial(product_error, out, a, b.mT)
    yield Case(f"einsum, {dtype}", 0.97, out, ours, error, peer)


def count_of_hmma(kernel: ml.Kernel, plan: ml.Plan) -> str:
    program = shutil.which("nvdisasm")
    if program is None:
        return "no nvdisasm to count HMMA"
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(_core.export_launch(kernel, plan, architecture=90).cubin)
        file.flush()
        text = subprocess.check_output([program, file.name], text=True)
    return f"{text.count('HMMA')} HMMA"


def gemm(device: str) -> Iterator[Case]:
    n = 4096 if device == "cuda" else 128
    a, b = (random(1, n, n, dtype=torch.float16, device=device) for _ in "ab")
    peer = seconds_of(lambda: a @ b, device)
    out = poisoned(1, n, n, like=a)
    error = partial(product_error, out, a, b)
    kernel = ml.load(Path(__file__).with_name("matrix_gemm.metal"), device)["gemm"]
    grid = {"groups": (n // 128, n // 128), "group_size": 128}
    name = f"GEMM in plain MSL ({count_of_hmma(kernel, kernel.plan(**grid))})"
    words = (x.view(torch.uint32) for x in (a, b))
    yield Case(name, 0.25, out, partial(kernel, out, *words, n, **grid), error, peer)
    ours = partial(ml.ops.matmul, a, b, out=out, tuning=IN_MSL)
    yield Case("matmul, our MSL kernel", 0.25, out, ours, error, peer)


def attention(device: str) -> Iterator[Case]:
    shape = (4, 32, 4096, 128) if device == "cuda" else (1, 4, 128, 128)
    q, k, v = (random(*shape, dtype=torch.bfloat16, device=device) for _ in "qkv")
    q *= SHARPNESS
    peer = seconds_of(lambda: F.scaled_dot_product_attention(q, k, v), device)
    out = poisoned(*shape, like=q)
    ours = partial(ml.ops.attention, q, k, v, out=out)
    error = partial(attention_error, out, q, k, v)
    in_msl = partial(ours, tuning=IN_MSL)
    yield Case("attention, our MSL kernel", 0.15, out, in_msl, error, peer)
    yield Case("attention", 0.5, out, ours, error, peer)


def one_query(device: str) -> Iterator[Case]:
    cache = (8, 8, 32768 if device == "cuda" else 512, 128)
    q = random(8, 32, 1, 128, dtype=torch.bfloat16, device=device) * SHARPNESS
    k, v = (random(*cache, dtype=q.dtype, device=device) for _ in "kv")
    out = poisoned(*q.shape, like=q)
    ours = partial(ml.ops.attention, q, k, v, out=out)
    error = partial(attention_error, out, q, k, v)
    copy = (k.nbytes + v.nbytes) / copy_rate(device)
    yield Case("one query, beside the copy rate", 0.8, out, ours, error, copy)


GROUPS: dict[str, Callable[[str], Iterator[Case]]] = {
    "einsum32": partial(einsum, dtype=torch.float32),
    "einsum16": partial(einsum, dtype=torch.bfloat16),
    "one_query": one_query,
    "gemm": gemm,
    "attention": attention,
}


def passes(case: Case, device: str) -> bool:
    case.out.fill_(torch.nan)
    case.ours()
    error = case.error()
    if not error <= 1:
        print(f"| {case.name} | WRONG: {error:.3g} times the allowance |", flush=True)
        return False
    seconds = seconds_of(case.ours, device)
    ratio = case.peer_seconds / seconds
    print(
        f"| {case.name} | {error:.2f} | {seconds * 1e3:.3f} "
        f"| {case.peer_seconds * 1e3:.3f} | {ratio:.3f} | {case.target} |",
        flush=True,
    )
    return ratio >= case.target or device == "cpu"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=default)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    options = parser.parse_args()
    torch.manual_seed(0)
    print(f"{ml.Device(options.device).description}, PyTorch {torch.__version__}\n")
    print("| Work | Error | Ours, ms | Peer, ms | Our speed | GPU's target |")
    print("|---|---|---|---|---|---|")
    outcomes = [
        passes(case, options.device)
        for name in options.only
        for case in GROUPS[name](options.device)
    ]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())

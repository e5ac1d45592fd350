"""Times attention and 16-bit products on the CPU beside PyTorch's.

Each result is checked against float64 first. The exit status is 1 if one is
wrong, or if attention is under half of PyTorch's speed.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import metalloid as ml
import torch
import torch.nn.functional as F
from matrix_reference import attention_error, poisoned, product_error, random

LEAST_ATTENTION_SPEED = 0.5

#: Its name, our call, its error, and PyTorch's call.
Case = tuple[str, Callable[[], object], Callable[[], float], Callable[[], object]]


def attention_cases(dtype: torch.dtype) -> Iterator[Case]:
    for heads, key_heads, queries, keys, dim, is_causal in [
        (4, 4, 128, 128, 128, False),
        (8, 8, 512, 512, 64, False),
        (8, 2, 512, 512, 128, True),
        (32, 8, 1, 4096, 128, False),
    ]:
        q = 12 * random(1, heads, queries, dim, dtype=dtype, device="cpu")
        k, v = (
            random(1, key_heads, keys, dim, dtype=dtype, device="cpu") for _ in "kv"
        )
        out = poisoned(*q.shape, like=q)
        causal = "top_left" if is_causal else None
        seen = torch.ones(queries, keys, dtype=torch.bool).tril() if is_causal else None
        yield (
            f"attention, {heads} heads over {key_heads}, {queries} x {keys} x {dim}"
            + (", causal" if is_causal else ""),
            partial(ml.ops.attention, q, k, v, causal=causal, out=out),
            partial(attention_error, out, q, k, v, seen),
            partial(
                F.scaled_dot_product_attention,
                q,
                k,
                v,
                is_causal=is_causal,
                enable_gqa=True,
            ),
        )


def product_cases(dtype: torch.dtype) -> Iterator[Case]:
    for rows, depth, columns in [(256, 512, 512), (1, 2048, 2048)]:
        a = random(1, rows, depth, dtype=dtype, device="cpu")
        by_rows = random(1, depth, columns, dtype=dtype, device="cpu")
        for order, b in {
            "rows": by_rows,
            "columns": by_rows.mT.contiguous().mT,
        }.items():
            out = poisoned(1, rows, columns, like=a)
            yield (
                f"matmul, {rows} x {depth} x {columns}, b by {order}",
                partial(ml.ops.matmul, a, b, out=out),
                partial(product_error, out, a, b),
                partial(torch.matmul, a[0], b[0]),
            )


def seconds_of(call: Callable[[], object]) -> float:
    """The least of up to 20 calls, in about 0.2 s."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < 0.2:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> int:
    torch.manual_seed(0)
    print(f"{ml.Device('cpu').description}, PyTorch {torch.__version__}\n")
    print("| Work | Type | Ours, ms | PyTorch, ms | Our speed |\n|---|---|---|---|---|")
    speeds: dict[str, list[float]] = {"attention": [], "matmul": []}
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        products = product_cases(dtype) if dtype != torch.float32 else ()
        for name, ours, error, peer in (*attention_cases(dtype), *products):
            ours()
            if not error() <= 1:
                sys.exit(f"WRONG: {name}, {dtype}: {error():.3g} times the allowance")
            mine, theirs = seconds_of(ours), seconds_of(peer)
            speeds[name.partition(",")[0]].append(theirs / mine)
            print(
                f"| {name} | {str(dtype).removeprefix('torch.')} | {mine * 1e3:.2f} "
                f"| {theirs * 1e3:.2f} | {theirs / mine:.2f} |",
                flush=True,
            )
    print()
    for kind, each in speeds.items():
        mean = statistics.geometric_mean(each)
        print(f"- {kind}: geometric mean {mean:.2f}x, least {min(each):.2f}x")
    return 0 if min(speeds["attention"]) >= LEAST_ATTENTION_SPEED else 1


if __name__ == "__main__":
    sys.exit(main())

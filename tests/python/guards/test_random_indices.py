"""Random kernels with wild indices, against a model of where they write."""

import os
import random
from dataclasses import dataclass

import numpy as np
import pytest

KERNELS = int(
    os.environ.get("METALLOID_RANDOM_PROGRAMS")
    or (200 if os.environ.get("METALLOID_TEST_FULL") else 25)
)
LAUNCHES = 24
TYPES = {
    "int": (32, True),
    "uint": (32, False),
    "short": (16, True),
    "long": (64, True),
}


def wrap(value, type_name):
    bits, is_signed = TYPES[type_name]
    low = -(1 << bits - 1) if is_signed else 0
    return (value - low) % (1 << bits) + low


def towards_zero(a, b):
    return abs(a) // b * (1 if a >= 0 else -1)


@dataclass
class Expression:
    text: str
    value: object


BINARY = {
    "({} + {})": lambda a, b: a + b,
    "({} - {})": lambda a, b: a - b,
    "({} * {})": lambda a, b: a * b,
    "({} & {})": lambda a, b: a & b,
    "({} | {})": lambda a, b: a | b,
    "({} ^ {})": lambda a, b: a ^ b,
    "min({}, {})": min,
    "max({}, {})": max,
}
BY_CONSTANT = {
    "({} / {})": towards_zero,
    "({} % {})": lambda a, b: a - b * towards_zero(a, b),
    "({} >> {})": lambda a, b: a >> b,
    "({} << {})": lambda a, b: a << b,
    "({} + {})": lambda a, b: a + b,
}
TESTS = {
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
    "==": lambda a, b: a == b,
    "!=": lambda a, b: a != b,
}
# The elements that each writes, and how.
STORES = [
    (1, "{p}[{at}] = 7;"),
    (1, "{p}[{at}] = 7;"),
    (1, "{p}[{at}] = max({p}[{at}], 7);"),
    (
        1,
        "atomic_store_explicit((device atomic_int*){p} + {at}, 7,"
        " memory_order_relaxed);",
    ),
    (3, "*(device packed_int3*)({p} + {at}) = 7;"),
    (1, "put({p}, {at});"),
]


class Program:
    """Each statement is its text, and a function that notes one thread's writes."""

    def __init__(self, seed):
        self.pick = random.Random(seed)
        self.names = ["p.x", "p.x", "p.y", "local.x", "group.x", "lane", "a", "b"]
        if self.pick.random() < 0.3:
            self.names.append("j[p.x & 7]")
        text, self.run = self.block(2)
        self.source = f"""#include <metal_stdlib>
            using namespace metal;
            [[gnu::noinline]] void put(device int* to, long at) {{ to[at] = 7; }}
            kernel void f(device int* y, device int* z, device const int* j,
                constant int& a, constant int& b,
                uint2 p [[thread_position_in_grid]],
                uint2 local [[thread_position_in_threadgroup]],
                uint2 group [[threadgroup_position_in_grid]],
                uint lane [[thread_index_in_simdgroup]]) {{
              {text}
            }}"""

    def number(self, depth, kind):
        pick = self.pick
        if depth == 0:
            if pick.random() < 0.2:
                fixed = pick.choice([0, 1, 2, 3, 7, 12, -1, -4])
                return Expression(f"{kind}({fixed})", lambda _: wrap(fixed, kind))
            name = pick.choice(self.names)
            return Expression(f"{kind}({name})", lambda given: wrap(given[name], kind))
        a = self.number(
            depth - 1, kind if pick.random() < 0.8 else pick.choice([*TYPES])
        )
        if pick.random() < 0.4:
            fixed = pick.randint(1, 5)
            b, forms = Expression(f"{kind}({fixed})", lambda _: fixed), BY_CONSTANT
        else:
            b, forms = self.number(pick.randrange(depth), kind), BINARY
        form = pick.choice([*forms])
        return Expression(
            f"{kind}({form.format(f'{kind}({a.text})', b.text)})",
            lambda given: wrap(
                forms[form](wrap(a.value(given), kind), b.value(given)), kind
            ),
        )

    def test(self):
        kind, sign = self.pick.choice([*TYPES]), self.pick.choice([*TESTS])
        a, b = self.number(self.pick.randrange(2), kind), self.number(0, kind)
        return Expression(
            f"{a.text} {sign} {b.text}",
            lambda given: TESTS[sign](a.value(given), b.value(given)),
        )

    def block(self, depth):
        makers = [self.store] + [self.branch, self.loop] * bool(depth)
        parts = [
            self.pick.choice(makers)(depth) for _ in range(self.pick.randint(1, 2))
        ]

        def run(given, writes):
            for _, part in parts:
                part(given, writes)

        return "\n".join(text for text, _ in parts), run

    def store(self, _):
        width, form = self.pick.choice(STORES)
        # A 64-bit index could wrap round the address space, and back inside.
        at = self.number(
            self.pick.randrange(3), self.pick.choice(["int", "uint", "short"])
        )
        is_y = self.pick.choice(
            [Expression("true", lambda _: True), Expression("false", lambda _: False)]
            * 2
            + [self.test()]
        )
        return form.format(p=f"({is_y.text} ? y : z)", at=at.text), (
            lambda given, writes: writes[0 if is_y.value(given) else 1].update(
                range(at.value(given), at.value(given) + width)
            )
        )

    def branch(self, depth):
        test = self.test()
        yes, no = self.block(depth - 1), self.block(0)
        if self.pick.random() < 0.7:
            no = ("", lambda *_: None)
        return f"if ({test.text}) {{ {yes[0]} }} else {{ {no[0]} }}", (
            lambda given, writes: (yes if test.value(given) else no)[1](given, writes)
        )

    def loop(self, depth):
        name, kind = f"k{depth}", self.pick.choice([*TYPES])
        first, end = self.number(0, kind), self.number(self.pick.randrange(2), kind)
        step, stride = self.pick.randint(1, 3), self.pick.randint(-2, 3)
        outer, self.names = self.names, [*self.names, name, name, f"s{depth}"]
        body, run_body = self.block(depth - 1)
        self.names = outer

        def run(given, writes):
            counts = range(first.value(given) & 3, min(end.value(given), 6), step)
            for turn, count in enumerate(counts):
                run_body({**given, name: count, f"s{depth}": 1 + turn * stride}, writes)

        return (
            f"{{ int s{depth} = 1; const {kind} end = min({end.text}, {kind}(6));"
            f"for ({kind} {name} = {first.text} & 3; {name} < end;"
            f" {name} += {step}, s{depth} += {stride}) {{ {body} }} }}"
        ), run

    def writes(self, threads, size, a, b, j):
        writes = (set(), set())
        for y, x in np.ndindex(threads[::-1]):
            width = min(size[0], threads[0] - x // size[0] * size[0])
            given = {"p.x": x, "p.y": y, "a": a, "b": b, "j[p.x & 7]": j[x & 7]}
            given |= {"local.x": x % size[0], "group.x": x // size[0]}
            given["lane"] = (x % size[0] + y % size[1] * width) % 32
            self.run(given, writes)
        return writes


def test_random_kernels_stay_in_their_arrays_and_fail_as_the_model_says(ml, arena):
    outcomes = {"ran": 0, "Nothing was launched": 0, "were dropped": 0}
    for seed in range(KERNELS):
        program = Program(seed)
        library, pick = ml.compile(program.source, arena.device), program.pick
        for _ in range(LAUNCHES):
            size = (pick.choice([1, 3, 8]), pick.choice([1, 2]))
            threads = (pick.randint(size[0], 20), pick.randint(size[1], 3))
            wild = [2**31 - 1, -(2**31), 65536, -3] * (pick.random() < 0.3)
            a, b, *j = (pick.choice([*range(12), *wild]) for _ in range(10))
            writes = program.writes(threads, size, a, b, j)
            # Just long enough, or one too short.
            lengths = [
                max(min(max(each, default=0), 5000) + (pick.random() < 0.8), 1)
                for each in writes
            ]
            inside = [w & set(range(n)) for w, n in zip(writes, lengths, strict=True)]
            y, z = arena.carve(*lengths)
            case = (
                f"seed {seed}: {threads} {size} {a} {b} {j} {lengths}\n{program.source}"
            )
            # A new kernel each time, since one that has had guards keeps them.
            kernel = library.kernel("f", {})
            try:
                kernel(
                    y, z, arena.put(np.int32(j)), a, b, threads=threads, group_size=size
                )
                arena.wait()
                outcome = "ran"
            except ml.LaunchError as error:
                (outcome,) = (words for words in outcomes if words in str(error))
            outcomes[outcome] += 1
            assert (outcome == "ran") == (inside == list(writes)), case
            for seen, allowed in zip(arena.written(), inside, strict=True):
                assert seen == allowed if outcome == "ran" else seen <= allowed, case
    if min(outcomes.values()) < KERNELS:
        pytest.fail(f"The launches do not try each outcome: {outcomes}")


def test_random_kernels_with_guards_assemble_for_cuda(ml):
    for seed in range(KERNELS // 3):
        library = ml.compile(Program(seed).source, "cpu")
        try:
            cubin = ml._core.compile_cubin(library, "f", 90)
        except ml.DeviceError:
            pytest.skip("nvJitLink is not installed.")
        assert cubin.startswith(b"\x7fELF")

"""Random kernels that are all about addresses: the patterns that the vectoriser
follows, the wraps that break them, and the masks under which they are used.

A thread stores only where no other does, so each kernel has one right result.
"""

import random
from dataclasses import dataclass

import numpy as np

INPUT_BYTES = 1 << 20
MIDDLE = INPUT_BYTES // 2

# Each store has a region of the output to itself.
REGIONS = 6
REGION_BYTES = 1 << 17

INTEGERS = ["int", "uint", "int", "uint", "short", "ushort", "long", "ulong", "uchar"]

# With their sizes.
ELEMENTS = {
    "uchar": 1,
    "ushort": 2,
    "uint": 4,
    "float": 4,
    "ulong": 8,
    "uchar2": 2,
    "uchar4": 4,
    "ushort4": 8,
    "uint2": 8,
    "uint4": 16,
    "packed_uint3": 12,
    "Record": 20,
}

HEADER = """
#include <metal_stdlib>
using namespace metal;
struct Record { uchar a, b; ushort c; uint d[3]; ushort e, f; };
uint fold(uint x) { return x; }
uint fold(uchar x) { return x; }
uint fold(ushort x) { return x; }
uint fold(float x) { return as_type<uint>(x); }
uint fold(ulong x) { return uint(x) + 3 * uint(x >> 32); }
template <class T, int N> uint fold(vec<T, N> x) {
  uint sum = 0;
  for (int n = 0; n < N; ++n) sum = 5 * sum + x[n];
  return sum;
}
uint fold(packed_uint3 x) { return fold(uint3(x)); }
uint fold(Record x) { return x.b + 3 * x.c + 5 * x.d[0] + 7 * x.d[2] + 9 * x.f; }
template <class T> T make(uint h) {
  if constexpr (is_same_v<T, Record>) {
    return {uchar(h), uchar(h >> 3), ushort(h >> 5), {h, ~h, 3 * h}, 1, ushort(h)};
  } else if constexpr (is_same_v<T, packed_uint3>) {
    return packed_uint3(h, ~h, 3 * h);
  } else if constexpr (is_same_v<T, uint4> || is_same_v<T, ushort4>) {
    return T(h, h >> 1, h >> 2, h >> 3);
  } else if constexpr (is_same_v<T, uint2> || is_same_v<T, uchar2>) {
    return T(h, h >> 1);
  } else {
    return T(h & 0xffffff);
  }
}
"""


@dataclass
class Launch:
    threads: tuple[int, int, int]
    group_size: tuple[int, int, int]
    numbers: np.ndarray


class RandomKernel:
    """`is_careful` kernels test their own indices, and so need no guards."""

    def __init__(self, seed: int, is_careful: bool) -> None:
        self.random = random.Random(seed)
        self.is_careful = is_careful
        self.waits = seed % 3 != 0
        self.sees_groups = self.waits or seed % 2 == 0
        self.counters: list[str] = []
        self.regions = 0
        self.names = 0
        body = "\n".join(self.statement(2) for _ in range(5))
        built_ins = """, uint3 local [[thread_position_in_threadgroup]],
            uint t [[thread_index_in_threadgroup]],
            uint lane [[thread_index_in_simdgroup]],
            uint simd [[simdgroup_index_in_threadgroup]]"""
        self.source = f"""{HEADER}
            kernel void k(device uint* sums, device uchar* out, device const uchar* in,
                device const int* u, uint3 p [[thread_position_in_grid]],
                uint3 size [[threads_per_grid]]{built_ins * self.sees_groups}) {{
              const uint id = p.x + size.x * (p.y + size.y * p.z);
              uint h = id;
              {"threadgroup uint tile[1024];" * self.waits}
              {body}
              sums[id] = h;
            }}"""

    def pick(self, *choices):
        return self.random.choice(choices)

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def uniform(self) -> str:
        return f"u[{self.random.randrange(8)}]"

    def position(self) -> str:
        grouped = ["t", "lane", "local.x", "local.y", "simd"] * self.sees_groups
        return self.pick("p.x", "p.x", "p.y", "id", *grouped)

    def integer(self, depth: int) -> str:
        if depth == 0:
            return self.position() if self.random.random() < 0.9 else "(h & 63)"
        inner = f"{self.pick(*INTEGERS)}({self.integer(depth - 1)})"
        small = self.pick(1, 2, 3, 4, 8, 16, 33, 64, 100, 256)
        other = self.pick(self.uniform(), self.uniform(), small, *self.counters)
        bits = self.pick(1, 2, 3, 5, 8)
        return self.pick(
            *[f"({inner} + {other})", f"({inner} * {other})"] * 3,
            f"({inner} + {self.integer(depth - 1)})",
            f"({other} - {inner})",
            f"({inner} / {other})",
            f"({inner} % {other})",
            f"({inner} >> {bits})",
            f"({inner} << {bits})",
            f"({inner} & {self.pick(other, 2**bits - 1, -(2**bits), 0xFFFF)})",
            f"({inner} {self.pick('^', '|')} {self.pick(other, self.position())})",
            f"{self.pick('min', 'max')}(int({inner}), int({other}))",
            f"min(uint({inner}), uint({other}))",
            f"({self.condition(0)} ? {inner} : {other})",
            f"({inner} / {small} * {self.uniform()} + {inner} % {small})",
        )

    def condition(self, depth: int = 1) -> str:
        bound = self.pick(self.uniform(), self.uniform(), 0, 1, 16, 31, 32, 64)
        compare = self.pick("<", "<", ">=", "==", "!=", "<=", ">")
        return self.pick(
            *[f"{self.integer(depth)} {compare} {bound}"] * 4,
            f"{self.uniform()} > 7",
            "(h & 4) != 0",
        )

    def load(self, pointer: str, element: str, index: str) -> str:
        reading = f"h = 31 * h + fold({pointer}[{index}]);"
        if not self.is_careful:
            return reading
        room = MIDDLE // ELEMENTS[element] // 2
        return f"if (ulong(long({index}) + {room}) < {2 * room}) {reading}"

    def loads(self) -> str:
        element, kind = self.pick(*ELEMENTS), self.pick(*INTEGERS)
        pointer, index = self.name(), self.name()
        start = self.pick(MIDDLE, MIDDLE, MIDDLE + 4)
        if not self.is_careful:
            start = self.pick(start, start, 0, INPUT_BYTES - 200)
        count = self.pick(1, 1, 2, 3, 4, 7)
        scale = self.pick(1, count, count, 8)
        first = self.pick(0, 0, -1)
        lines = [
            f"auto {pointer} = (device const {element}*)(in + {start});",
            f"{kind} {index} = {self.integer(self.pick(0, 1, 1, 2, 3))} * {scale}"
            f" + {self.uniform()};",
        ]
        lines += [
            self.load(pointer, element, f"{kind}({index} + {step})")
            for step in self.random.sample(range(first, first + count), count)
        ]
        return " ".join(lines)

    def walk(self) -> str:
        """A pointer that a loop carries."""
        element, pointer = self.pick(*ELEMENTS), self.name()
        turns = self.pick("(u[0] & 3)", f"({self.position()} & 3)")
        return f"""auto {pointer} = (device const {element}*)(in + {MIDDLE})
            + ({self.integer(1)} & 2047);
          for (uint n = 0; n < {turns}; ++n) {{
            h = 31 * h + fold(*{pointer});
            {pointer} += {self.pick("u[1] & 63", 32, "h & 1")};
          }}"""

    def stores(self) -> str:
        if self.regions == REGIONS:
            return self.loads()
        element = self.pick(*ELEMENTS)
        count = self.pick(1, 1, 2, 3, 4)
        place = self.pick(
            "id",
            "id",
            "(size.x * size.y * size.z - 1 - id)",
            "(id ^ 5)",
            "(p.y + size.y * (p.x + size.x * p.z))",
            "(id * (1 + (u[2] & 1)))",
            "(id / 4 * (4 + (u[3] & 3)) + id % 4)",
            "ushort(id + 7)",
        )
        pointer = f"((device {element}*)(out + {self.regions * REGION_BYTES}))"
        self.regions += 1
        stride = count + self.pick(0, 0, 1)
        source = f"((device const {element}*)(in + 64))"
        is_copy = self.random.random() < 0.3
        return " ".join(
            f"{pointer}[{place} * {stride} + {step}] = "
            + (
                f"{source}[id * {count} + {step}];"
                if is_copy
                else f"make<{element}>(h + {step});"
            )
            for step in range(count)
        )

    def private_array(self) -> str:
        element, array = self.pick(*ELEMENTS), self.name()
        length = self.pick(3, 8, 40)
        return f"""{element} {array}[{length}] = {{}};
          for (uint n = 0; n < uint({self.uniform()}) % {length}; ++n)
            if ({self.condition()}) {array}[n] = make<{element}>(h + n);
          {array}[uint({self.integer(1)}) % {length}] = make<{element}>(~h);
          h += fold({array}[uint({self.uniform()}) % {length}]);
          h += fold({array}[h % {length}]);"""

    def exchange(self) -> str:
        wait = "threadgroup_barrier(mem_flags::mem_threadgroup);"
        return f"""{wait} tile[t] = h; {wait}
          h += tile[min(uint({self.integer(1)}), t)];"""

    def collective(self) -> str:
        number = self.pick(1, 5, f"({self.uniform()} & 31)")
        return "h += {};".format(
            self.pick(
                f"simd_shuffle(h, {self.integer(1)} & 31)",
                f"simd_shuffle_down(h, {number})",
                f"simd_shuffle_up(h, {number})",
                f"simd_shuffle_xor(h, {number})",
                f"quad_shuffle_up(h, {number})",
                f"simd_{self.pick('sum', 'min', 'max', 'xor', 'and')}(h)",
                f"{self.pick('simd', 'quad')}_{self.pick('min', 'max')}(int(h))",
                f"fold(simd_{self.pick('sum', 'min', 'max')}(float(int(h))))",
                f"fold({self.pick('simd', 'quad')}_prefix_inclusive_sum(float(h)))",
                "simd_prefix_exclusive_product(h | 1)",
                f"uint(ulong(simd_ballot({self.condition()})))",
            )
        )

    def block(self, depth: int) -> str:
        return " ".join(self.statement(depth - 1) for _ in range(self.pick(1, 2)))

    def loop(self, depth: int) -> str:
        counter = self.name()
        start = self.pick(0, f"({self.position()} & 7)")
        limit = self.pick(2, "(u[4] & 7)", "(h & 3)")
        self.counters.append(counter)
        leave = self.collective() if self.waits else "h += 1;"
        body = self.pick("", "", f"if ({self.condition()}) {{ {leave} break; }}")
        body += self.block(depth)
        self.counters.pop()
        return f"""for (int {counter} = {start}, end = {limit}; {counter} < end;
            ++{counter}) {{ {body} }}"""

    def statement(self, depth: int) -> str:
        kinds = [self.loads] * 4 + [self.stores] * 2 + [self.walk, self.private_array]
        kinds += [lambda: f"h += {self.integer(2)};"] + [self.collective] * self.waits
        if depth == 2:
            kinds += [self.exchange] * self.waits
        if depth > 0:
            kinds += [
                lambda: f"if ({self.condition()}) {{ {self.block(depth)} }}",
                lambda: (
                    f"if ({self.condition()}) {{ {self.block(depth)} }}"
                    f" else {{ {self.block(depth)} }}"
                ),
                lambda: self.loop(depth),
            ] * 2
        return self.pick(*kinds)()

    def launches(self, count: int) -> list[Launch]:
        """They share a shape, and so a variant."""
        threads, group_size = self.pick(
            ((256, 1, 1), (128, 1, 1)),
            ((64, 4, 2), (32, 2, 2)),
            ((301, 1, 1), (64, 1, 1)),
            ((32, 12, 1), (16, 4, 1)),
            ((16, 8, 4), (4, 4, 2)),
            ((37, 9, 2), (10, 5, 2)),
            ((250, 2, 1), (100, 1, 1)),
        )
        edges = [0, 2**7, 2**8, 2**15, 2**16, 2**31, 2**32]

        def number() -> int:
            return self.pick(
                self.random.randrange(12),
                self.random.randrange(300),
                self.pick(1, 32, 64, 127, 1023),
                self.pick(*edges) - self.random.randrange(-2, 80),
            )

        return [
            Launch(
                threads,
                group_size,
                np.array([number() for _ in range(8)]).astype(np.int32),
            )
            for _ in range(count)
        ]

"""Random kernels, and what they give where a SIMD group runs each statement together.

A statement is its MSL, and a function that runs it for the lanes of a mask and gives
the lanes that go on to the next.
"""

import random
from collections import namedtuple

import numpy as np

Statement = namedtuple("Statement", "text run")
WORDS, STRIDE = 256, 3

# Each is read by both MSL and Python. No two lanes write to the same place.
WRITTEN = ["t", "31 - t", "t ^ {c}", "(t + {c}) % 32", "t + {c}", "2 * t + {c}"]
WRITTEN += ["t + 32 * i", "t + i", "(t + i) & 31", "t % 4 * 8 + (t >> 2)"]
WRITTEN += ["t * n + i", "t + n", "4 * t + i", "(t << 1) | (i & 1)", "t + 64"]
READ = [*WRITTEN, "{c}", "v % 64", "t >> 1", "i", "(t - 1) % 32", "t & 28"]
CONDITIONS = ["t < {c}", "t >= {c}", "t == {c}", "t % 2 == 0", "(v >> 9 & 1) == 0"]
CONDITIONS += ["t - 3 < {c}", "t > 8 * i", "i == 1", "n == 3", "n > 3"]
COUNTS = ["3", "n", "t % 4", "v >> 30"]


class Group:
    def __init__(self, values):
        self.t = np.arange(len(values), dtype=np.uint32)
        self.v, self.i = values.copy(), 0 * self.t
        self.s = np.arange(WORDS, dtype=np.uint32)
        self.continued = self.t < 0

    def value_of(self, text):
        return eval(text, {"n": STRIDE}, vars(self)) + 0 * self.t


class Generator:
    """Few kinds of index in one kernel make it likely that they are told apart."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.written = self.random.sample(WRITTEN, 2)
        self.read = self.written + self.random.sample(READ, 1)

    def pick(self, texts):
        return self.random.choice(texts).format(c=self.random.choice([1, 5, 16]))

    def block(self, depth, in_loop):
        kinds = [self.write, self.write, self.load, self.load, self.move, self.total]
        kinds += [self.branch, self.branch, self.loop, self.call] * (depth > 0)
        parts = [
            self.random.choice(kinds)(depth - 1, in_loop)
            for _ in range(self.random.randint(1, 3))
        ]
        return self.joined(parts)

    def joined(self, parts):
        def run(group, mask):
            for part in parts:
                mask = part.run(group, mask)
            return mask

        return Statement(" ".join(part.text for part in parts), run)

    def write(self, *_):
        index, step = self.pick(self.written), self.random.randrange(1, 99)

        def run(group, mask):
            group.s[group.value_of(index)[mask]] = group.v[mask] + step
            return mask

        return Statement(f"s[{index}] = v + {step};\n", run)

    def load(self, *_):
        index = self.pick(self.read)

        def run(group, mask):
            group.v[mask] = (group.v * 69069 + group.s[group.value_of(index)])[mask]
            return mask

        return Statement(f"v = v * 69069 + s[{index}];\n", run)

    def move(self, *_):
        to, source = self.pick(self.written), self.pick(self.read)

        def run(group, mask):
            group.s[group.value_of(to)[mask]] = group.s[group.value_of(source)[mask]]
            return mask

        # Clang copies a struct with one call, which both reads and writes.
        name = self.random.choice(["s", "((threadgroup Word*)s)"])
        return Statement(f"{name}[{to}] = {name}[{source}];\n", run)

    def total(self, *_):
        def run(group, mask):
            group.v[mask] += group.v[mask].sum(dtype=np.uint32)
            return mask

        return Statement("v += simd_sum(v);\n", run)

    def arm(self, depth, in_loop):
        body = self.block(depth, in_loop)
        jump = self.random.choice(
            [""] * 4 + ["return"] + ["break", "continue"] * in_loop
        )

        def run(group, mask):
            if jump == "continue":
                group.continued = group.continued | mask
            if jump == "return":
                group.returned = group.returned | mask
            return mask & (not jump)

        return self.joined([body, Statement(f"{jump};", run)])

    def branch(self, depth, in_loop):
        condition = self.pick(CONDITIONS)
        first = self.arm(depth, in_loop)
        has_else = self.random.random() < 0.5
        second = self.arm(depth, in_loop) if has_else else self.joined([])

        def run(group, mask):
            holds = group.value_of(condition) != 0
            return first.run(group, mask & holds) | second.run(group, mask & ~holds)

        rest = f" else {{ {second.text} }}" if has_else else ""
        return Statement(f"if ({condition}) {{ {first.text} }}{rest}\n", run)

    def loop(self, depth, _):
        count, body = self.pick(COUNTS), self.block(depth, True)

        def run(group, mask):
            outer = group.i, group.continued
            counts, inside = group.value_of(count), mask
            for turn in range(3):
                group.i, group.continued = 0 * group.t + turn, mask & False
                inside = body.run(group, inside & (turn < counts))
                inside = inside | group.continued
            group.i, group.continued = outer
            return mask & ~group.returned

        head = f"for (uint i = 0, count = {count}; i < count; ++i)"
        return Statement(f"{head} {{ {body.text} }}\n", run)

    def call(self, depth, _):
        body = self.block(depth, False)

        def run(group, mask):
            outer = getattr(group, "returned", mask & False)
            group.returned = mask & False
            body.run(group, mask)
            group.returned = outer
            return mask

        return Statement(f"[&] {{ {body.text} }}();\n", run)

    def program(self):
        return self.joined([self.call(2, False) for _ in range(2)])


def source_of(body):
    """Each SIMD group has words of its own, and gives them out at the end."""
    return f"""using namespace metal;
        struct Word {{ uint bits; }};
        kernel void k(device uint* values, device uint* words, constant uint& n,
                      uint t [[thread_index_in_simdgroup]],
                      uint g [[simdgroup_index_in_threadgroup]]) {{
          threadgroup uint all[2 * {WORDS}];
          threadgroup uint* s = all + g * {WORDS};
          for (uint j = t; j < {WORDS}; j += 32) s[j] = j;
          threadgroup_barrier(mem_flags::mem_threadgroup);
          uint v = values[32 * g + t], i = 0;
          {body.text}
          values[32 * g + t] = v;
          threadgroup_barrier(mem_flags::mem_threadgroup);
          for (uint j = t; j < {WORDS}; j += 32) words[g * {WORDS} + j] = s[j];
        }}"""


def disagrees(ml, device, seed, body):
    """The kernel's source if its results are not the model's."""
    values = np.random.default_rng(seed).integers(0, 2**32, 64, np.uint32)
    groups = [Group(part) for part in values.reshape(2, 32)]
    for group in groups:
        body.run(group, group.t >= 0)
    words, source = np.full(2 * WORDS, 0xDEADBEEF, np.uint32), source_of(body)
    try:
        ml.compile(source, device)["k"](values, words, STRIDE, groups=1, group_size=64)
    except ml.Error as error:
        return f"{error}\n{source}"
    expected = [group.v for group in groups] + [group.s for group in groups]
    is_right = (np.concatenate([values, words]) == np.concatenate(expected)).all()
    return None if is_right else source

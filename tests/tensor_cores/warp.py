"""The instructions that a warp's lanes run together, as the PTX ISA defines them."""

import functools
import operator
import struct

import ml_dtypes
import numpy as np

FLOATS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}


def float_from(bits, kind):
    dtype = np.dtype(FLOATS[kind])
    return float(np.frombuffer(struct.pack("Q", bits), dtype, 1)[0])


def bits_from(value, kind):
    return int.from_bytes(np.array(value, FLOATS[kind]).tobytes(), "little")


def elements_of(registers, kind):
    """The low half of a register comes first."""
    if kind == "tf32":
        return [float_from(bits & 0xFFFFE000, "f32") for bits in registers]
    shifts = (0, 16) if kind.endswith("16") else (0,)
    return [float_from(bits >> by, kind) for bits in registers for by in shifts]


# The (row, column) of element i of lane 4 g + t, in A, in B, and in C and D:
# "Matrix Fragments for mma.m16n8k8", with halves and with .tf32, and "m16n8k16".
FRAGMENTS = {
    "m16n8k8": (
        lambda g, t, i: (g + 8 * (i // 2), 2 * t + i % 2),
        lambda g, t, i: (2 * t + i, g),
        lambda g, t, i: (g + 8 * (i // 2), 2 * t + i % 2),
    ),
    "m16n8k16": (
        lambda g, t, i: (g + 8 * (i // 2 % 2), 2 * t + i % 2 + 8 * (i // 4)),
        lambda g, t, i: (2 * t + i % 2 + 8 * (i // 2), g),
        lambda g, t, i: (g + 8 * (i // 2), 2 * t + i % 2),
    ),
    "tf32": (
        lambda g, t, i: (g + 8 * (i % 2), t + 4 * (i // 2)),
        lambda g, t, i: (t + 4 * i, g),
        lambda g, t, i: (g + 8 * (i // 2), 2 * t + i % 2),
    ),
}


def mma(step, lanes):
    assert step.words[3:5] == ["row", "col"]
    places = FRAGMENTS["tf32" if "tf32" in step.kinds else step.words[2]]
    a, b, c = matrices = np.zeros((16, 16)), np.zeros((16, 8)), np.zeros((16, 8))
    for lane, operands in lanes.items():
        for matrix, place, registers, kind in zip(
            matrices, places, operands, step.kinds[1:], strict=True
        ):
            for i, value in enumerate(elements_of(registers, kind)):
                matrix[place(lane // 4, lane % 4, i)] = value
    d = (a[:, :, None] * b).sum(1) + c
    return {
        lane: [
            bits_from(d[places[2](lane // 4, lane % 4, i)], step.kinds[0])
            for i in range(len(operands[2]))
        ]
        for lane, operands in lanes.items()
    }


def movmatrix(step, lanes):
    """Four lanes in turn hold a row, before and after."""
    words = np.array([lanes[lane][0] % 2**32 for lane in range(32)], np.uint32)
    turned = words.view(np.uint16).reshape(8, 8).T.flatten().view(np.uint32)
    return dict(enumerate(turned.tolist()))


def ldmatrix(step, lanes):
    """For each matrix in turn, eight lanes each bring a row of four words."""
    matrices = []
    for first in range(0, 8 * int(step.words[3][1:]), 8):
        words = [lanes[first + lane // 4][0][lane % 4] for lane in range(32)]
        turned = movmatrix(step, [[word] for word in words])
        matrices.append(turned if "trans" in step.words else words)
    return {lane: [matrix[lane] for matrix in matrices] for lane in range(32)}


def shfl(step, lanes):
    results = {}
    for lane, (value, operand, bounds, _) in lanes.items():
        operand, segment = operand & 31, bounds >> 8 & 31
        bound = lane & segment | bounds & 31 & ~segment
        source = {
            "up": lane - operand,
            "down": lane + operand,
            "bfly": lane ^ operand,
            "idx": lane & segment | operand & ~segment,
        }[step.words[1]]
        is_valid = source >= bound if step.words[1] == "up" else source <= bound
        results[lane] = lanes[source][0] if is_valid else value
    return results


def vote(step, lanes):
    ballot = sum((x[0] & 1) << lane for lane, x in lanes.items())
    return dict.fromkeys(lanes, {"ballot": ballot, "any": ballot != 0}[step.words[1]])


def match(step, lanes):
    assert step.words[0] == "any"
    return {
        lane: sum(1 << i for i, x in lanes.items() if (x[0] - mine[0]) % 2**32 == 0)
        for lane, mine in lanes.items()
    }


def redux(step, lanes):
    combine = {"add": operator.add, "xor": operator.xor}[step.words[1]]
    total = functools.reduce(combine, (x[0] for x in lanes.values()))
    return dict.fromkeys(lanes, total % 2**32)


COLLECTIVES = {
    f.__name__: f for f in (mma, movmatrix, ldmatrix, shfl, vote, match, redux)
}
BARRIERS = ("bar", "barrier")


def schedule(threads):
    """Runs generators that yield (instruction, operands) until all have ended."""
    waiting = {}

    def resume(index, result=None):
        try:
            waiting[index] = threads[index].send(result)
        except StopIteration:
            waiting.pop(index, None)

    def partners_of(index):
        step, operands = waiting[index]
        if step.name in BARRIERS and "warp" not in step.words:
            return list(waiting)
        first = index // 32 * 32
        if "aligned" in step.words:
            return range(first, first + 32)
        assert operands[-1] >> index % 32 & 1, "a lane is not in its own mask"
        named = (first + lane for lane in range(32) if operands[-1] >> lane & 1)
        return [other for other in named if other in waiting]

    def meets(index, other):
        mine, theirs = waiting[index][0], waiting[other][0]
        if "aligned" in mine.words or "red" in mine.words:
            return mine is theirs
        return (mine.name, mine.words) == (theirs.name, theirs.words) and (
            (waiting[index][1][-1] - waiting[other][1][-1]) % 2**32 == 0
        )

    for index in range(len(threads)):
        resume(index)
    while waiting:
        ready = (i for i in waiting if all(meets(i, j) for j in partners_of(i)))
        index = next(ready, None)
        assert index is not None, "the threads wait for each other for ever"
        step, partners = waiting[index][0], partners_of(index)
        lanes = {other % 32: waiting[other][1] for other in partners}
        results = {} if step.name in BARRIERS else COLLECTIVES[step.name](step, lanes)
        if "red" in step.words:
            assert "and" in step.words
            holds = all(waiting[other][1][-1] & 1 for other in partners)
            results = dict.fromkeys(range(32), int(holds))
        for other in partners:
            resume(other, results.get(other % 32))

"""A model of one CUDA block, which runs the PTX of a kernel.

Each thread is a generator over raw bits, and yields where it must wait for
others. An instruction that the model lacks is an error, never a guess.
"""

import math
import operator
import re
import struct

import numpy as np

from . import warp

# What a register holds before it is written: NaN as any floating type.
UNSET = 0x7FFF7FFF7FFF7FFF
TYPE = re.compile(r"(?:[usbf]|bf)\d+(?:x2)?|tf32|pred")
INTEGER_OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "mad": lambda a, b, c: a * b + c,
    "div": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "rem": lambda a, b: abs(a) % abs(b) * (1 if a >= 0 else -1),
    "neg": operator.neg,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "min": min,
    "max": max,
    "shl": lambda a, b: a << min(b % 2**32, 64),
    "shr": lambda a, b: a >> min(b % 2**32, 64),
    "clz": lambda a: 32 - a.bit_length(),
    "popc": int.bit_count,
    "brev": lambda a: int(f"{a:032b}"[::-1], 2),
    "bfe": lambda a, at, count: a >> at & (1 << count) - 1,
    "bfi": lambda a, b, at, count: b ^ (b ^ a << at) & (1 << count) - 1 << at,
    "prmt": lambda a, b, picks: sum(
        picked_byte(b << 32 | a, picks >> 4 * i) << 8 * i for i in range(4)
    ),
    "lop3": lambda a, b, c, table: sum(
        (table >> 4 * (a >> i & 1) + 2 * (b >> i & 1) + (c >> i & 1) & 1) << i
        for i in range(32)
    ),
}
FLOAT_OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "fma": lambda a, b, c: a * b + c,
    "div": np.divide,
    "rcp": np.reciprocal,
    "neg": operator.neg,
    "abs": abs,
    "min": np.fmin,
    "max": np.fmax,
    "ex2": np.exp2,
}


def picked_byte(bytes_, pick):
    byte = bytes_ >> 8 * (pick & 7) & 255
    return 255 * (byte >> 7) if pick & 8 else byte


def width_of(kind):
    return 1 if kind == "pred" else int(kind.lstrip("usbf"))


def decode(bits, kind):
    if "f" in kind:
        return warp.float_from(bits, kind)
    width = width_of(kind)
    bits %= 1 << width
    return bits - (bits >> width - 1 << width) if kind[0] == "s" else bits


def encode(value, kind):
    """A signed result is extended, as a load into a wider register is."""
    return warp.bits_from(value, kind) if "f" in kind else decode(value, kind) % 2**64


def compare(relation, a, b):
    if math.isnan(a) or math.isnan(b):
        return relation.endswith("u") or relation == "nan"
    if relation in ("num", "nan"):
        return relation == "num"
    return getattr(operator, relation[:2])(a, b)


class Instruction:
    def __init__(self, text):
        guard = re.match(r"@(!?)(\S+)\s+", text)
        self.guard = guard and (guard[2], not guard[1])
        name, _, rest = re.sub(
            r"\s+", " ", text[guard.end() if guard else 0 :]
        ).partition(" ")
        self.name, *self.words = name.split(".")
        self.kinds = [word for word in self.words if TYPE.fullmatch(word)]
        self.operands = [
            re.findall(r"[^{}, ]+", operand) if "{" in operand else operand
            for operand in re.findall(r"\{.*?\}|[^, ]+", rest)
        ]


class Block:
    """All address spaces are one flat memory."""

    def __init__(self, ptx):
        self.memory = bytearray(256)
        self.symbols, self.labels, self.code = {}, {}, []
        added = re.search(r"// adds (\d+) bytes", ptx)
        for name in re.findall(r"\.extern \.shared.* (\w+)\[\]", ptx):
            self.symbols[name] = self.allocate(b"\xff" * int(added[1]))
        ptx = re.sub(r"//.*|\.pragma.*", "", ptx)
        head, body = re.search(r"\.entry(.*?)\{(.*)\}", ptx, re.S).groups()
        self.parameters = re.findall(r"\w+_param_\d+", head)
        for name, size in re.findall(r"\.(?:shared|local).*?\s(\w+)\[(\d+)\]", ptx):
            self.symbols[name] = self.allocate(b"\xff" * int(size))
        self.locals = re.findall(r"\.local.*?\s(\w+)\[(\d+)\]", ptx)
        for statement in body.split(";"):
            for label in re.findall(r"(\$\w+):", statement):
                self.labels[label] = len(self.code)
            text = re.sub(r"\$\w+:", "", statement).lstrip("{} \t\n")
            if text and not text.startswith("."):
                self.code.append(Instruction(text))

    def allocate(self, data):
        address = len(self.memory)
        self.memory += data + b"\xff" * (256 - len(data) % 256)
        return address

    def run(self, size, arguments, groups=(1, 1)):
        """Flat blocks, one by one. Arrays go by address, and scalars by value."""
        threads = size[0] * groups[0], size[1] * groups[1], size[2]
        geometry = struct.pack("9Q3I4x", *threads, *groups, 1, 0, 0, 0, *size)
        # The last is for the guards.
        values, arrays = [geometry, *arguments, b""], []
        for name, value in zip(self.parameters, values, strict=True):
            if isinstance(value, np.ndarray):
                arrays.append((value, self.allocate(value.tobytes())))
                value = struct.pack("Q", arrays[-1][1])
            self.symbols[name] = self.allocate(bytes(memoryview(value)))
        with np.errstate(all="ignore"):
            count = math.prod(size)
            for group in np.ndindex(groups):
                place = (count, group, groups)
                warp.schedule([Thread(self, i, *place).run() for i in range(count)])
        for array, at in arrays:
            array.flat = np.frombuffer(self.memory[at : at + array.nbytes], array.dtype)


class Thread:
    def __init__(self, block, index, count, group, groups):
        self.block, self.copies = block, []
        self.registers = {
            **block.symbols,
            **{name: block.allocate(bytes(int(size))) for name, size in block.locals},
            **{"%ctaid.x": group[0], "%ctaid.y": group[1], "%ctaid.z": 0},
            **{"%nctaid.x": groups[0], "%nctaid.y": groups[1]},
            **{"%tid.y": 0, "%tid.z": 0, "%ntid.y": 1, "%ntid.z": 1},
            "%ntid.x": count,
            "%tid.x": index,
            "%laneid": index % 32,
        }

    def read(self, operand):
        if isinstance(operand, list):
            return [self.read(each) for each in operand]
        if operand in self.registers:
            return self.registers[operand]
        if operand[0] == "[":
            return sum(map(self.read, operand[1:-1].split("+"))) % 2**64
        if operand[:2] in ("0f", "0d"):
            return int(operand[2:], 16)
        if operand[0] in "-0123456789":
            return int(operand.rstrip("U"), 0) % 2**64
        assert operand[-1].isdigit(), operand
        return UNSET

    def write(self, operand, value):
        if isinstance(operand, list):
            self.registers.update(zip(operand, value, strict=True))
        else:
            self.registers[operand.partition("|")[0]] = value

    def run(self):
        at = 0
        while True:
            step = self.block.code[at]
            at += 1
            if step.guard and bool(self.read(step.guard[0]) & 1) != step.guard[1]:
                continue
            if step.name == "ret":
                return
            if step.name == "bra":
                at = self.block.labels[step.operands[0]]
            elif step.name in warp.BARRIERS and "red" in step.words:
                self.write(step.operands[0], (yield step, self.read(step.operands[1:])))
            elif step.name == "cp":
                self.copy(step)
            elif step.name in warp.BARRIERS:
                yield step, self.read(step.operands)
            elif step.name == "ldmatrix":
                start = self.read(step.operands[1]) % 2**32
                assert start % 16 == 0, "misaligned"
                row = struct.unpack_from("4I", self.block.memory, start)
                self.write(step.operands[0], (yield step, [row]))
            elif step.name in warp.COLLECTIVES:
                result = yield step, self.read(step.operands[1:])
                self.write(step.operands[0], result)
            elif step.name in ("ld", "st"):
                self.access(step)
            else:
                self.write(step.operands[0], self.evaluate(step))

    def copy(self, step):
        """The target holds junk from the start of a copy to the wait for it."""
        memory = self.block.memory
        if "wait_all" in step.words:
            while self.copies:
                target, data = self.copies.pop()
                memory[target : target + 16] = data
            return
        target, source, size = self.read(step.operands)
        target %= 2**32
        assert size == 16 and target % 16 == source % 16 == 0, "misaligned"
        assert 256 <= source <= len(memory) - 16, "out of bounds"
        self.copies.append((target, memory[source : source + 16]))
        memory[target : target + 16] = b"\xff" * 16

    def access(self, step):
        address, names = step.operands[:: -1 if step.name == "ld" else 1]
        names = names if isinstance(names, list) else [names]
        kind, memory = step.kinds[0].replace("f", "b"), self.block.memory
        size, start = width_of(kind) // 8, self.read(address)
        assert start % (size * len(names)) == 0, "misaligned"
        assert 256 <= start <= len(memory) - size * len(names), "out of bounds"
        for name, at in zip(names, range(start, 2**64, size), strict=False):
            if step.name == "ld":
                bits = int.from_bytes(memory[at : at + size], "little")
                self.write(name, encode(bits, kind))
            else:
                memory[at : at + size] = self.read(name).to_bytes(8, "little")[:size]

    def evaluate(self, step):
        name, words, kind = step.name, step.words, step.kinds[-1]
        target, bits = step.operands[0], self.read(step.operands[1:])
        if name == "mov" and isinstance(target, list):
            part = width_of(kind) // len(target)
            return [bits[0] >> part * i & (1 << part) - 1 for i in range(len(target))]
        if name == "mov" and isinstance(bits[0], list):
            part = width_of(kind) // len(bits[0])
            return sum(x % (1 << part) << part * i for i, x in enumerate(bits[0]))
        if name in ("mov", "cvta"):
            return bits[0]
        if name == "selp":
            return bits[0] if bits[2] & 1 else bits[1]
        values = [decode(each, kind) for each in bits]
        if name == "setp":
            return int(compare(words[0], *values))
        if name == "cvt" and step.kinds[0].endswith("x2"):
            if "rz" in words:
                assert step.kinds[0] == "bf16x2"
                return bits[0] & 0xFFFF0000 | bits[1] >> 16 & 0xFFFF
            high, low = (encode(value, step.kinds[0][:-2]) for value in values)
            return high << 16 | low
        if name == "cvt":
            (value,) = values
            return encode(value if "f" in step.kinds[0] else int(value), step.kinds[0])
        if "f" in kind:
            return encode(FLOAT_OPERATIONS[name](*values), kind)
        if name == "bfind":
            found = values[0].bit_length() - 1
            return encode(
                31 - found if "shiftamt" in words and values[0] else found, "u32"
            )
        if "wide" in words:
            kind = f"{kind[0]}{2 * width_of(kind)}"
            values[2:] = bits[2:]
        if name == "prmt" and len(words) > 1:
            assert "f4e" in words
            values[2] = 0x3210 + 0x1111 * (values[2] & 3)
        if name == "shf":
            assert "wrap" in words
            pair, count = values[1] << 32 | values[0], values[2] % 32
            return encode(pair >> (count if "r" in words else 32 - count), kind)
        result = INTEGER_OPERATIONS[name](*values)
        if name == "bfe":
            result = decode(result, f"{kind[0]}{values[2]}")
        return encode(result >> width_of(kind) if "hi" in words else result, kind)

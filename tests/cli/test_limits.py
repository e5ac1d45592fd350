"""Input past a limit is refused clearly, in 2 s of CPU time and 1 GB."""

import re
import resource
import struct

import pytest

DEEP = 100_000


def confine():
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def in_kernel(body):
    return "kernel void k(device half4* y, constant int& n) {" + body + "}"


def nested(before, middle, after, depth):
    return before * depth + middle + after * depth


BOMB = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(60))
TOO_DEEP = "nesting of brackets reached 257, and the limit is 256"
SOURCES = {
    "macro bomb": (BOMB + "M60", "uses of macros"),
    "many small bombs": (BOMB + "M17 " * 1000, "and the limit is"),
    "include cycle": ('#include "k.metal"', "#include nested too deeply"),
    "parentheses": (in_kernel(nested("(", "n", ")", DEEP)), TOO_DEEP),
    "braces": (in_kernel(nested("{", "", "}", DEEP)), TOO_DEEP),
    "brackets": (in_kernel(nested("y[", "0", "]", DEEP)), TOO_DEEP),
    "templates in parentheses": (
        in_kernel(nested("metal::vec<" * 150 + "(", "1", ")" + " >" * 150, 250)),
        "error: ",
    ),
    "swizzles": (in_kernel("*y = y[0]" + ".wzyx" * DEEP + ";"), "and the limit is"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_sources(metalloid, tmp_path, name):
    text, words = SOURCES[name]
    (tmp_path / "k.metal").write_text(text)
    translate = ("translate", "k.metal", "--target", "cpu")
    message = metalloid(*translate, status=1, preexec_fn=confine)
    assert re.match(r"\[compile\] (\./)?k\.metal:", message)
    assert words in message


def test_nested_conditionals_cost_no_more_than_their_text(metalloid, tmp_path):
    value = nested("metal::abs(n ? ", "*y", " : *y)", 60)
    (tmp_path / "k.metal").write_text(in_kernel(f"*y = {value};"))
    translate = ("translate", "k.metal", "--target", "cpu")
    assert "store" in metalloid(*translate, preexec_fn=confine)


def test_files_of_a_terabyte(metalloid, kernels, tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(1 << 40)
    message = metalloid("list", "huge.json", status=1, preexec_fn=confine)
    assert "the limit is 33554432" in message
    plan = ("plan", kernels, "--threads", 1, "--profile", "huge.json")
    assert "limit of 1048576 bytes" in metalloid(*plan, status=1, preexec_fn=confine)


def test_a_header_that_claims_a_terabyte(metalloid, kernels, tmp_path):
    text = b"{'descr': '<u4', 'fortran_order': False, 'shape': (%d,)}" % (1 << 38)
    header = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text
    (tmp_path / "y.npy").write_bytes(header)
    launch = (kernels, "--kernel", "poke", "--threads", 1, "--set", "index=0")
    metalloid("plan", *launch)  # The compiler's time is not the refusal's.
    message = metalloid("run", *launch, "--in", "y=y.npy", status=1, preexec_fn=confine)
    assert "claims 1099511627776 bytes" in message


def test_aliases_that_fan_out_are_followed_once(metalloid, tmp_path):
    text = "struct A0 {}; template <class...> struct L {};"
    for i in range(7):
        text += f"using A{i + 1} = L<{', '.join([f'A{i}'] * 40)}>;"
    (tmp_path / "k.metal").write_text(text + "int operator-(A7);" + in_kernel(""))
    translate = ("translate", "k.metal", "--target", "cpu")
    assert "A7" not in metalloid(*translate, preexec_fn=confine)


RECURSION = """
__attribute__((noinline)) uint descend(device uint* y, uint depth) {
  volatile uint frame[FRAME];
  frame[depth % FRAME] = depth;
  return depth == 0 ? 0 : descend(y, depth - 1) + frame[depth % FRAME];
}
kernel void deep(device uint* y, constant uint& depth,
                 uint i [[thread_position_in_grid]]) {
  WAIT;
  y[i] = i == 63 ? descend(y, depth) : 0;
}"""
BARRIER = "metal::threadgroup_barrier(metal::mem_flags::mem_device)"


@pytest.mark.parametrize(
    ("form", "wait", "frame", "depth"),
    [
        ("one loop", "", 8, 10**8),
        # These would end among the stacks of lanes that have finished.
        ("on fibers", f"switch (depth) {{ default: {BARRIER}; }}", 8, 10**5),
        ("on fibers", f"switch (depth) {{ default: {BARRIER}; }}", 50_000, 9),
    ],
    ids=["loop", "fibers", "fibers with large frames"],
)
def test_a_recursion_is_stopped_in_time(metalloid, tmp_path, form, wait, frame, depth):
    (tmp_path / "k.metal").write_text(RECURSION)
    launch = (
        *("k.metal", f"-DWAIT={wait}", f"-DFRAME={frame}"),
        *("--groups", 1, "--group-size", 64, "--out", "y=y.npy:64"),
    )
    assert form in metalloid.json("plan", *launch)["method"]
    metalloid("run", *launch, "--set", "depth=0")
    too_deep = ("run", *launch, "--set", f"depth={depth}")
    assert re.search(
        "'deep' recursed past .* at k.metal:5", metalloid(*too_deep, status=1)
    )
    message = metalloid(*too_deep, "--unchecked", status=1)
    assert "'deep' crashed" in message
    assert "`metalloid check`" in message

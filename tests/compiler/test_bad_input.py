"""Endless, huge and deep sources are refused, and the compiler still works."""

import os

import metalloid as ml
import numpy as np
import pytest

DEEP = 100_000


def doubling(seed, levels):
    """M<levels> is 2^levels copies of `seed`."""
    lines = [f"#define M{i + 1} M{i} M{i}\n" for i in range(levels)]
    return f"#define M0 {seed}\n" + "".join(lines)


def calls(depth):
    return "F(" * depth + "1" + ")" * depth


def kernel(body):
    return f"\nkernel void k(device int& y) {{ {body}; }}"


SOURCES = {
    "macro bomb": lambda: doubling("x", 60) + "M60",
    "empty macro bomb": lambda: doubling("", 60) + "M60",
    "macro bomb in #if": lambda: doubling("", 60) + "#if M60 1\n#endif",
    "argument bomb": lambda: "#define F(x) x x x x\n" + calls(40),
    "pasting bomb": lambda: "#define C(x) x##x\n#define F(x) C(x)\n" + calls(60),
    "nested macro calls": lambda: "#define F(x) x\n" + calls(DEEP),
    "brackets in #if": lambda: "#if " + "(" * 100 * DEEP,
    "brackets": lambda: kernel("y = " + "(" * DEEP + "1" + ")" * DEEP),
    "blocks": lambda: kernel("{" * DEEP + "}" * DEEP),
    "negations": lambda: kernel("y = " + "!" * 20 * DEEP + "y"),
    "template arguments": lambda: (
        "template <class> struct A {}; using B = " + "A<" * DEEP + "int" + ">" * DEEP
    ),
    "endless class": lambda: (
        "template <int N> struct A { enum { n = A<N + 1>::n }; };"
        + kernel("y = A<0>::n")
    ),
    "endless function": lambda: (
        "template <int N> int f() { return f<N + 1>(); }" + kernel("y = f<0>()")
    ),
    "endless constant": lambda: (
        "constexpr int f() { for (;;) {} return 0; }"
        + kernel("constexpr int n = f(); y = n")
    ),
    "too many bytes": lambda: " " * (33 << 20) + kernel(""),
    "too many tokens": lambda: ";" * (9 << 20) + kernel(""),
}


@pytest.fixture(autouse=True)
def the_next_source_compiles(monkeypatch):
    monkeypatch.setenv("METALLOID_CACHE", "0")
    yield
    y = np.zeros(1, "i4")
    ml.compile(kernel("y = 5"), "cpu")["k"](y, threads=1)
    assert y[0] == 5


def refusal(source, **options):
    with pytest.raises(ml.CompileError) as caught:
        ml.compile(source, "cpu", **options)["k"]
    message = str(caught.value)
    assert "crashed" not in message and len(message) < 20_000
    return message


@pytest.mark.parametrize("name", SOURCES)
def test_sources(name):
    assert "seconds" not in refusal(SOURCES[name]())


def test_an_include_cycle(tmp_path):
    (tmp_path / "a.h").write_text('#include "b.h"\n#include "b.h"')
    (tmp_path / "b.h").write_text('#include "a.h"\n#include "a.h"')
    assert "#include" in refusal("#include <a.h>", include_dirs=[tmp_path])


def test_an_include_bomb(tmp_path):
    (tmp_path / "0").touch()
    for level in range(40):
        (tmp_path / str(level + 1)).write_text(f"#include <{level}>\n" * 2)
    assert "seconds" not in refusal("#include <40>", include_dirs=[tmp_path])


def test_includes_that_are_no_source(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 1 << 36)
    for name in ("pipe", "folder", "huge"):
        assert name in refusal(f"#include <{name}>", include_dirs=[tmp_path])


def test_long_chains_are_no_fault():
    chain = "".join(f"#define M{i + 1} M{i}\n" for i in range(20_000))
    branches = "".join(f"if (y == {i + 1}) y = {i}; else " for i in range(500))
    y = np.zeros(1, "i4")
    source = "#define M0 9\n" + chain + kernel(branches + "y = M20000" + " + 1" * 5000)
    ml.compile(source, "cpu")["k"](y, threads=1)
    assert y[0] == 5009

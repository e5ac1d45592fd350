"""Includes, defines and directives, as a user meets them."""

import os

import metalloid as ml
import numpy as np
import pytest


def value_of(library):
    y = np.zeros(1, "i4")
    library["k"](y, threads=1)
    return y[0]


def evaluate(expression, before="", **options):
    source = f"{before}\nkernel void k(device int& y) {{ y = {expression}; }}"
    return value_of(ml.compile(source, "cpu", **options))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_includes_are_searched_in_order_and_read_once(tmp_path):
    write(
        tmp_path,
        {
            "src/a.h": "+ 1",
            "o'dd é/a.h": '+ 10\n#include "b.h"',
            "o'dd é/b.h": "#pragma once\n+ 100",
            "o'dd é/TargetConditionals.h": "#error The built-in one comes first.",
            "src/TargetConditionals.h": "+ 1000",
            "src/guard.h": "#ifndef G\n#define G\n+ 10000\n#endif\n",
            "src/k.metal": """
                #include <metal_stdlib>
                #include <metal_unheard_of>
                #include <TargetConditionals.h>
                kernel void k(device int& y) { y = 0
                #include "a.h"
                #define H <a.h>
                #include H
                #include "link.h"
                #include "TargetConditionals.h"
                #include "guard.h"
                #include "guard.h"
                #if __has_include(<b.h>) && !__has_include(<guard.h>) && TARGET_OS_OSX
                + 100000
                #endif
                ; }""",
        },
    )
    (tmp_path / "src/link.h").symlink_to(tmp_path / "o'dd é/b.h")
    for _ in ("cold", "warm"):
        library = ml.load(tmp_path / "src/k.metal", "cpu", [tmp_path / "o'dd é"])
        assert value_of(library) == 111111


def test_a_stored_source_follows_every_change_on_disk(tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    includes = '\n#include "a.h"\n#include "b.h"\n'

    def value():
        return evaluate("0" + includes, include_dirs=folders)

    write(tmp_path, {"second/a.h": "+1", "second/b.h": "#pragma once\n+10"})
    assert value() == 11
    times = os.stat(tmp_path / "second/a.h")
    write(tmp_path, {"second/a.h": "+2"})
    os.utime(tmp_path / "second/a.h", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert value() == 12
    write(tmp_path, {"first/a.h": "#pragma once\n+10"})
    assert value() == 20
    (tmp_path / "first/a.h").unlink()
    (tmp_path / "first/a.h").symlink_to(tmp_path / "second/b.h")
    assert value() == 10
    (tmp_path / "second/b.h").unlink()
    with pytest.raises(ml.CompileError, match=r"b\.h"):
        value()


def test_a_library_keeps_the_files_that_it_was_made_from(tmp_path):
    source = 'kernel void k(device int& y) { y =\n#include "a.h"\n; }'
    write(tmp_path, {"a.h": "7", "k.metal": source})
    library = ml.load(tmp_path / "k.metal", "cpu")
    (tmp_path / "a.h").unlink()
    assert value_of(library) == 7


def test_relative_paths_follow_the_working_folder(tmp_path, monkeypatch):
    for value in (1, 2):
        write(tmp_path, {f"{value}/include/a.h": str(value)})
        monkeypatch.chdir(tmp_path / str(value))
        assert evaluate("\n#include <a.h>\n", include_dirs=["include"]) == value


def test_defines_are_macros():
    defines = {"A": "(3)", "F(a, b)": "b - a", "E": "", "__METAL_VERSION__": 300}
    assert evaluate("A * (F(1, 5)) E + __METAL_VERSION__", defines=defines) == 312


@pytest.mark.parametrize("name", ["", "1a", "a b", "a=1", "-o", "F(a) b(c)", "a//"])
def test_a_define_needs_a_macros_name(name):
    with pytest.raises(ml.CompileError, match="not a macro's name"):
        evaluate("1", defines={name: 1})


@pytest.mark.parametrize("value", ["/*", "1 \\"])
def test_a_define_cannot_swallow_the_next(value):
    with pytest.raises(ml.CompileError):
        evaluate("A", defines={"A": value, "B": "*/ 2"})


def test_extensions():
    before = """
        #define FIRST(a, ...) add(a, ## __VA_ARGS__)
        int add(int a, int b = 2) { return a + b; }
        #define N 10
        #pragma push_macro("N")
        #undef N
        #pragma pop_macro("N")
        #if 0
        #elifndef ABSENT
        #define M 100
        #endif"""
    assert evaluate("FIRST(1) + N + M + __COUNTER__ + __COUNTER__", before) == 114


def test_a_warning_is_printed_each_time(capfd):
    for _ in ("cold", "warm"):
        ml.compile("\n#warning mind this\nkernel void k() {}", "cpu")
        assert "<source>:2: warning: mind this" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("#error it is wrong", "it is wrong"),
        ("#if 1", "unterminated conditional"),
        ("#endif", "without #if"),
        ("#bogus", "invalid preprocessing directive"),
        ("#if 1 / 0\n#endif", "division by zero"),
        ("F(1)", "too few arguments"),
        ("/* open", "unterminated"),
        ('#include "absent.h"', "absent.h"),
    ],
)
def test_an_error_names_its_line(line, words):
    with pytest.raises(ml.CompileError, match=f"(?s)<source>:2:.*{words}"):
        ml.compile(f"#define F(a, b) a b\n{line}\nkernel void k() {{}}", "cpu")

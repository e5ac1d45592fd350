"""A model-labelled corpus of faults, and of correct kernels that look like them."""

import re
from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

from .harness import floats

FOLDER = Path(__file__).with_name("corpus")
# The quick tests take every fifth kernel.
QUICK_STEP = 5


def cases_in(pattern):
    """Each kernel's file, name, first line, and marks as (kind, line)."""
    for path in sorted(FOLDER.glob(pattern)):
        marks, kernel = [], None
        for number, text in enumerate(path.read_text().splitlines(), 1):
            kernel = re.match(r"KERNEL\((\w+)\).*", text) or kernel
            marks += [(kind, number) for kind in re.findall(r"// @ ([\w-]+)", text)]
            if text == "}" and kernel:
                yield path, kernel[1], kernel[0], marks
                marks, kernel = [], None


FAULTY = list(cases_in("faulty_*.metal"))
CORRECT = list(cases_in("correct_*.metal"))


def parameters_of(cases):
    return [
        pytest.param(
            *case,
            id=f"{case[0].stem}-{case[1]}",
            marks=[pytest.mark.slow] if index % QUICK_STEP else [],
        )
        for index, case in enumerate(cases)
    ]


def check(path, name, head):
    size = re.search(r"// size (\d+)", head)
    return ml.load(path, device="cpu")[name].check(
        floats(256),
        np.zeros(256, np.float32),
        np.arange(256, dtype=np.uint32),
        np.zeros(256, np.uint32),
        100,
        65536,
        2**32 + 3,
        groups=2,
        group_size=int(size[1]) if size else 64,
        outputs=re.findall(r"// output (\w+)", head),
        timeout=0.3,
    )


def test_the_corpus_is_read_whole():
    assert len(FAULTY) >= 100 and len(CORRECT) >= 100
    texts = "".join(path.read_text() for path in FOLDER.glob("*.metal"))
    assert texts.count("KERNEL(") == len(FAULTY) + len(CORRECT)


@pytest.mark.parametrize(("path", "name", "head", "marks"), parameters_of(FAULTY))
def test_each_fault_is_found_at_its_line(path, name, head, marks):
    report = check(path, name, head)
    errors = [f for f in report.findings if f.severity == "error"]
    (mark,) = marks
    assert mark in {(f.kind, f.line) for f in errors}, report


@pytest.mark.parametrize(("path", "name", "head", "marks"), parameters_of(CORRECT))
def test_no_correct_kernel_gets_an_error(path, name, head, marks):
    report = check(path, name, head)
    assert report.ok and not report.notes and not marks, report

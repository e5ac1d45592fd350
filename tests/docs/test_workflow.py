"""The workflow that docs/ci.md gives to other projects."""

import shutil
import subprocess

import pytest

from .pages import ROOT, Page

WORKFLOW = ROOT / "examples/ci/kernels.yml"


def test_the_page_shows_the_file():
    (shown,) = Page(ROOT / "docs/ci.md").examples("yaml")
    assert shown.text == WORKFLOW.read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not here.")
def test_it_passes_actionlint():
    subprocess.run(["actionlint", WORKFLOW], check=True)

import re

import pytest

from .pages import MANUAL, NOTES, ROOT, Page

README = MANUAL[0]


@pytest.mark.parametrize("page", MANUAL + NOTES, ids=lambda page: page.name)
def test_each_link_resolves(page):
    for link in page.links():
        if re.match(r"https?://", link):
            continue
        name, _, anchor = link.partition("#")
        target = (page.path.parent / name).resolve() if name else page.path
        assert target.exists(), link
        assert not anchor or anchor in Page(target).anchors(), link


def test_the_readme_lists_each_page():
    table = README.text.partition("## Manual")[2]
    assert [page.name for page in MANUAL[1:] if f"]({page.name})" not in table] == []


def test_the_first_screen_has_the_commands_and_an_example():
    commands, example = README.blocks[:2]
    assert "./dev demo" in commands.text and "./dev test" in commands.text
    assert example.language == "python"
    assert example.line + example.text.count("\n") < 30


def test_each_variable_of_the_library_is_listed():
    used = {
        name
        for folder in ("src", "cli", "python")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".cpp", ".h", ".py")
        for name in re.findall(r'"(METALLOID_[A-Z_]+)"', path.read_text("utf-8"))
    }
    table = (ROOT / "docs/setup.md").read_text().split("## Environment variables")[1]
    assert used == set(re.findall(r"METALLOID_[A-Z_]+", table))

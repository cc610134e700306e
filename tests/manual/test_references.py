"""Whatever the manual points to must exist: pages, headings, source files and Python names."""

import importlib
import re

import pytest

from tests.compatibility.python_names import PACKAGES, ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    """GitHub keeps a heading's letters, digits, underscores and hyphens, and turns its spaces into hyphens."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@each_page
def test_every_source_file_that_is_named_exists(page):
    folders = "|".join([*PACKAGES, "tests", "templates", "static"])
    for path in re.findall(rf"`((?:{folders})/[\w/]+(?:\.\w+|/))`", prose_of(page)):
        assert (ROOT / path).exists(), path


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    for page in (ROOT / "docs").rglob("*.md"):
        assert page == index or f"({page.relative_to(index.parent)})" in index.read_text("utf-8")


def test_every_public_python_name_imports():
    section = (
        (ROOT / "docs/contributors/extending.md").read_text("utf-8").partition("## The public Python interface")[2]
    )
    rows = re.findall(r"^\| `([\w.]+)` \| (.*?) \|", section, re.MULTILINE)
    assert rows
    for path, names in rows:
        module = importlib.import_module(path)
        assert [name for name in re.findall(r"`(\w+)`", names) if name not in vars(module)] == []

"""Whatever the manual points to must exist: pages, headings, source files and Python names."""

import re
from pathlib import Path

import pytest

from editrank import plugins

ROOT = Path(__file__).parents[2]
SOURCE_FOLDERS = ("benchmarks", "docker", "editrank", "judging", "leaderboard", "slim", "static", "templates", "tests")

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
    folders = "|".join(SOURCE_FOLDERS)
    for path in re.findall(rf"`((?:{folders})/[\w/]+(?:\.\w+|/))`", prose_of(page)):
        assert (ROOT / path).exists(), path


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    for page in (ROOT / "docs").rglob("*.md"):
        assert page == index or f"({page.relative_to(index.parent)})" in index.read_text("utf-8")


def test_every_page_that_the_source_names_exists():
    for folder in SOURCE_FOLDERS:
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in (".py", ".html", ".yaml", ".toml", ".example"):
                for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text("utf-8")):
                    assert (ROOT / page).exists(), file


def test_the_manual_lists_exactly_the_names_for_plugins():
    page = (ROOT / "docs/contributors/extending.md").read_text("utf-8")
    cells = re.findall(r"^\| `editrank\.plugins` \| (.*?) \|", page, re.MULTILINE)
    assert sorted(re.findall(r"\w+", " ".join(cells))) == sorted(plugins.__all__)

"""The manual agrees with the code: its links, paths, names and quoted messages all exist."""

import ast
import re
import subprocess
from functools import cache

import pytest

from tests.support.commands import ROOT

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DEV_PAGES = sorted((ROOT / "docs" / "dev").glob("*.md"))
# The pages in docs/dev/ may write a path relative to one of these folders.
SOURCE_FOLDERS = [ROOT, ROOT / "plugins", ROOT / "plugins" / "module_utils"]
CLOUD_FOLDERS = ("openstack", "digitalocean", "scaleway")


@cache
def repository_files():
    """Return the text files of the repository, without what git ignores."""
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if listed.returncode == 0:
        paths = [ROOT / name for name in listed.stdout.splitlines()]
    else:  # An exported copy has no git history.
        folders = ("awx", "docs", "examples", "playbooks", "plugins", "roles", "tests")
        paths = [*ROOT.glob("*"), *(path for folder in folders for path in (ROOT / folder).rglob("*"))]
    return [path for path in paths if path.is_file() and path.suffix in ("", ".md", ".py", ".sh", ".toml", ".yml")]


def prose(page):
    """Return a page's text without its code blocks."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """Return the anchors that GitHub makes from a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Return the file and the anchor of each relative link on a page."""
    found = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose(page))
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


def resolves(path, anchor):
    return path.exists() and (not anchor or anchor in anchors(path))


def messages(source):
    """Return the string literals of Python source, without docstrings and without a plugin's documentation."""
    tree = ast.parse(source)
    documentation = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) or (
            isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("DOCUMENTATION", "EXAMPLES", "RETURN")
        ):
            documentation.add(node.value)
    literals = [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return [node.value for node in literals if node not in documentation]


def defined_names(path):
    """Return the names of the functions, classes, fields and constants that a Python file defines."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
    return names


def code_spans(page):
    return re.findall(r"`([^`\n]+)`", prose(page))


def find_path(written):
    """Return the file or folder that a page in docs/dev/ means, or None. `<cloud>` must fit every cloud."""
    for folder in SOURCE_FOLDERS:
        paths = [folder / written.replace("<cloud>", cloud) for cloud in CLOUD_FOLDERS]
        if all(path.exists() for path in paths):
            return paths[0]
    return None


def test_only_string_literals_count_as_messages():
    source = (
        '"""module"""\nDOCUMENTATION = "options"\ndef f(x):\n    """docstring"""\n    return f"{x} ran out"  # comment'
    )
    assert messages(source) == [" ran out"]


def test_troubleshooting_quotes_messages_that_exist():
    files = [path for path in (ROOT / "plugins").rglob("*.py") if path.parent.name != "doc_fragments"]
    literals = "\n".join(message for path in files for message in messages(path.read_text()))
    first_cells = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs" / "troubleshooting.md").read_text(), re.MULTILINE)
    quoted = re.findall(r"`([^`]+)`", " ".join(first_cells))
    assert quoted
    assert [words for words in quoted if words not in literals] == []


def test_every_relative_link_and_anchor_resolves():
    pages = [path for path in repository_files() if path.suffix == ".md"]
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in pages
        for target, anchor in links(page)
        if not resolves(target, anchor)
    ]
    assert set(MANUAL) <= set(pages)
    assert broken == []


def test_every_page_that_the_source_names_exists():
    named = [
        (path, page, anchor)
        for path in repository_files()
        for page, anchor in re.findall(r"(?<![\w/])(docs/[\w/-]*(?:\.md)?)(?:#([\w-]+))?", path.read_text())
    ]
    assert named
    assert [
        f"{path.relative_to(ROOT)}: {page}" for path, page, anchor in named if not resolves(ROOT / page, anchor)
    ] == []


def test_every_page_is_listed_in_an_index():
    indexes = [page for page in MANUAL if page.name == "README.md"]
    listed = {target for index in indexes for target, _anchor in links(index)}
    assert [str(page.relative_to(ROOT)) for page in MANUAL[1:] if page not in listed] == []


def test_no_folder_of_the_manual_has_more_than_16_pages():
    folders = [page.parent for page in MANUAL if page.parent.name != "modules"]  # that has one page for each module
    assert {folder.name for folder in folders if folders.count(folder) > 16} == set()


@pytest.mark.parametrize("page", DEV_PAGES, ids=lambda page: page.name)
def test_the_paths_in_a_maintainers_page_exist(page):
    """A path that is followed by `::name` must also define that name."""
    missing = []
    for span in code_spans(page):
        if not (found := re.fullmatch(r"([\w.-]+/[\w./<>-]*)(?:::([\w.]+))?", span)) or span.startswith(".sandbox/"):
            continue
        path = find_path(found[1])
        if path is None or (found[2] and not set(found[2].split(".")) <= defined_names(path)):
            missing.append(span)
    assert missing == []


@pytest.mark.parametrize("page", DEV_PAGES, ids=lambda page: page.name)
def test_the_names_in_a_maintainers_page_exist(page):
    spans = [span for span in code_spans(page) if re.fullmatch(r"[A-Za-z_][\w.]*(\(\))?", span)]
    assert [span for span in spans if not set(re.findall(r"\w+", span)) <= words_in_the_code()] == []


@cache
def words_in_the_code():
    """Return every word in the repository's code and file names. Python's comments and docstrings do not count."""
    texts = []
    for path in repository_files():
        texts.append(str(path.relative_to(ROOT)))
        if path.suffix == ".py":
            source = re.sub(r'""".*?"""|# .*?$', "", path.read_text(), flags=re.DOTALL | re.MULTILINE)
            texts.append(source)
        elif path.suffix != ".md":
            texts.append(path.read_text())
    return set(re.findall(r"\w+", " ".join(texts)))

"""The links, repository paths and commands in the Markdown pages exist."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from scripts.reference.cli_page import iter_command_contexts

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# The changelog describes earlier versions, whose paths and commands may no longer exist.
MANUAL_PAGES = [page for page in PAGES if page.name != "CHANGELOG.md"]
SOURCE_PATH_PATTERN = re.compile(
    r"(lls48|baselines|annotation_app|leaderboard|benchmarks|scripts|tests|docs)/[a-z0-9_./-]*"
)


@cache
def parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def list_tokens(page, *token_types):
    tokens = [token for block in parse_page(page) for token in block.children or [block]]
    return [token for token in tokens if token.type in token_types]


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    tokens = parse_page(page)
    slug_counts = Counter()
    anchors = []
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = "".join(child.content for child in tokens[index + 1].children)
            slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            anchors.append(f"{slug}-{slug_counts[slug]}" if slug_counts[slug] else slug)
            slug_counts[slug] += 1
    return anchors


def iter_relative_links(page):
    """Yield the target path and the anchor of each relative link and image."""
    for token in list_tokens(page, "link_open", "image"):
        url = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if not url.scheme:
            target = page.parent / unquote(url.path) if url.path else page
            yield target.resolve(), unquote(url.fragment)


def find_broken_links(page):
    return [
        (target, anchor)
        for target, anchor in iter_relative_links(page)
        if not target.exists() or (anchor and anchor not in list_anchors(target))
    ]


def iter_code_lines(pages):
    """Yield the page name and the text of each inline code span and each line of a code block."""
    for page in pages:
        for token in list_tokens(page, "code_inline", "fence"):
            for line in token.content.replace("\\\n", " ").splitlines():
                yield page.name, line


def test_relative_links_and_anchors_resolve():
    broken_links = [(page, link) for page in PAGES for link in find_broken_links(page)]
    assert broken_links == []


def test_link_check_reports_missing_files_and_anchors(tmp_path):
    page = tmp_path.resolve() / "page.md"
    page.write_text("# The `joint` model\n\n[a](#the-joint-model) [b](#absent) ![c](absent.png)")
    assert find_broken_links(page) == [(page, "absent"), (page.with_name("absent.png"), "")]


def test_index_links_to_every_page():
    index_page = (ROOT / "docs/README.md").resolve()
    linked_pages = {target for target, _ in iter_relative_links(index_page)}
    assert {page.resolve() for page in ROOT.glob("docs/**/*.md")} - linked_pages == {index_page}


def test_documented_source_paths_exist():
    missing_paths = []
    for page_name, line in iter_code_lines(MANUAL_PAGES):
        paths = [word for word in line.split() if SOURCE_PATH_PATTERN.fullmatch(word)]
        for module in re.findall(r"-m ((?:benchmarks|scripts)\.[a-z_.]+)(?!\S)", line):
            paths.append(module.replace(".", "/") + ".py")
        missing_paths += [(page_name, path) for path in paths if not (ROOT / path).exists()]
    assert missing_paths == []


def test_architecture_trees_name_existing_modules_and_every_subpackage():
    blocks = list_tokens(ROOT / "docs/contributing/architecture.md", "fence")
    trees = [block.content.splitlines() for block in blocks]
    entries_by_package = {tree[0]: tree[1:] for tree in trees if tree[0].endswith("/")}
    assert len(entries_by_package) == 4
    for package, entries in entries_by_package.items():
        documented_paths = {ROOT / package / entry.split()[0] for entry in entries}
        subpackages = {path.parent for path in (ROOT / package).glob("*/__init__.py")}
        assert [path for path in documented_paths if not path.exists()] == []
        assert subpackages <= documented_paths


def test_documented_commands_and_options_exist():
    options_by_command = {}
    for context in iter_command_contexts():
        options = {"--help"}
        for parameter in context.command.params:
            options.update(parameter.opts, parameter.secondary_opts)
        options_by_command[context.command_path] = options

    invalid_lines = []
    command_pattern = r"(?:^|\S=\S+ |-m )(lls48(?: review| leaderboard)?(?: [a-z][a-z-]*)?)( .*|$)"
    for page_name, line in iter_code_lines(MANUAL_PAGES):
        if match := re.search(command_pattern, line.partition(" #")[0]):
            valid_options = options_by_command.get(match[1])
            used_options = set(re.findall(r"--[a-z-]+", match[2]))
            if valid_options is None or not used_options <= valid_options:
                invalid_lines.append((page_name, line))
    assert invalid_lines == []

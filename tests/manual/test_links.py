"""Every link between the repository's pages leads somewhere, and so does every page that a source file names."""

import re
import subprocess

from pages import ROOT, prose


def tracked():
    names = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return [ROOT / name for name in names.split("\0") if (ROOT / name).is_file()]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = []
    for heading in re.findall(r"^#+ (.*)", prose(page.read_text()), re.MULTILINE):
        found.append(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-"))
    return {f"{name}-{count}" if (count := found[:place].count(name)) else name for place, name in enumerate(found)}


def exists(link, start):
    """`start` is the file that the link is relative to."""
    name, _, anchor = link.partition("#")
    target = start.parent / name if name else start
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in tracked()
        if page.suffix == ".md"
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page.read_text()))
    ]
    broken = [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not exists(link, page)]
    assert links and not broken, "\n".join(broken)


def test_the_pages_that_files_name_exist():
    names = [
        (path, name)
        for path in tracked()
        for name in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text(errors="replace"))
    ]
    broken = [f"{path.relative_to(ROOT)}: {name}" for path, name in names if not exists(name, ROOT / "README.md")]
    assert names and not broken, "\n".join(broken)

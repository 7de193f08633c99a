"""Reads the examples out of a page. README.md beside this file has the conventions."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
LANGUAGES = {"sh", "console", "python", "js"}
# These would pass for examples and yet not be run.
MISSPELT = {"bash", "shell", "py", "javascript"}

BLOCK = re.compile(
    r"^ *<!-- hidden (?P<hidden>\w+)\n(?P<hidden_code>.*?)^ *-->"
    r"|(?:^ *<!-- (?P<marker>[^\n]*) -->\n+)?^ *```(?P<language>\w*)[^\n]*\n(?P<code>.*?)^ *```",
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Example:
    place: str
    language: str
    code: str
    is_run: bool = True
    must_fail: bool = False
    shown: str = ""


def examples(page):
    text, found = (ROOT / page).read_text(), []
    assert not re.search(r"```|~~~|<!-- (hidden|not run|fails)", prose(text)), f"{page}: a stray fence or marker"
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        place, marker = f"{page}:{line}", block["marker"] or ""
        language = block["hidden"] or block["language"]
        code = textwrap.dedent(block["hidden_code"] or block["code"])
        assert re.fullmatch(r"|fails|not run: \S.*", marker), f"{place}: unknown marker '{marker}'"
        assert language not in MISSPELT, f"{place}: the language must be one of {sorted(LANGUAGES)}"
        is_run, must_fail = not marker.startswith("not run"), marker == "fails"
        if language == "console":
            steps = re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", code, re.MULTILINE)
            assert code.startswith("$ "), f"{place}: a console block starts with a command"
            found += [Example(place, "sh", command, is_run, shown=shown) for command, shown in steps]
            found[-1].must_fail = must_fail
        elif language in LANGUAGES:
            found.append(Example(place, language, code, is_run, must_fail))
        elif language == "text" and is_run:
            assert found and not found[-1].shown, f"{place}: this output follows no example"
            found[-1].shown = code
    return found


def prose(text):
    """A page without its blocks."""
    return BLOCK.sub("", text)


def shows(shown, printed):
    """Whether `shown` is a run of whole lines of `printed`. Spacing does not count, and `...` stands for anything."""
    parts = (r"\s+".join(map(re.escape, part.split())) for part in shown.split("..."))
    return re.search(r"^\s*" + ".*?".join(parts) + r"\s*$", printed, re.MULTILINE | re.DOTALL) is not None

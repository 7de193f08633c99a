"""Runs the examples of each page, and checks every `stipple` command that it names against `--help`."""

import functools
import re
import subprocess

import pytest

import samples
from pages import PAGES, ROOT, examples, prose, shows
from reader import Reader
from servers import STIPPLE


@pytest.fixture
def reader(tmp_path, tmp_path_factory):
    samples.write(tmp_path)
    with Reader(tmp_path, tmp_path_factory.mktemp("home")) as reader:
        succeeded, printed = reader.run("sh", "stipple serve --dir ~/data")
        assert succeeded, printed
        yield reader


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_and_print_what_is_shown(page, reader):
    for example in filter(lambda example: example.is_run, examples(page)):
        print(f"{example.place}\n{example.code}")
        succeeded, printed = reader.run(example.language, example.code)
        print(printed)
        assert succeeded != example.must_fail, f"{example.place} {'succeeded' if succeeded else 'failed'}"
        assert shows(example.shown, printed), f"{example.place} did not print:\n{example.shown}"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "stipple query no.such\necho on\n"),
        ("sh", "stipple query no.such | cat\n"),
        ("python", "import pymongo\npymongo.MongoClient().test.command('noSuch')\n"),
        ("js", "db.shops.find({\n  name: {$noSuch: 1}})\nprint('on')\n"),
    ],
)
def test_a_failure_is_noticed(language, code, reader):
    succeeded, printed = reader.run(language, code)
    assert not succeeded and "such" in printed.lower()


def test_output_must_be_whole_lines():
    assert shows("a  1\n...\nc ... s", "note\na 1\nb 2\nc 0.3 s\nend\n")
    assert not any(shows(shown, "a 12\nb 2\n") for shown in ["a 1", "12", "b 2\na 12"])


@functools.cache
def usage(*command):
    """The subcommands and the options of a command, and whether it takes arguments."""
    text = subprocess.run([STIPPLE, *command, "--help"], check=True, capture_output=True, text=True).stdout
    listed = re.search(r"^Commands:\n(.*?)\n\n", text, re.MULTILINE | re.DOTALL)
    subcommands = re.findall(r"^  (\S+)", listed[1], re.MULTILINE) if listed else []
    return subcommands, re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.MULTILINE), "\nArguments:" in text


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_their_options_exist(page):
    lines = [example.code.replace("\\\n", " ") for example in examples(page) if example.language == "sh"]
    lines += re.findall(r"`(stipple [^`]*)`", prose((ROOT / page).read_text()).replace("\n", " "))
    for line in re.findall(r"(?<![\w.-])stipple +(?!stipple)([a-z](?:'[^'\n]*'|[^\n#|;&)`])*)", "\n".join(lines)):
        command, words = [], line.split()
        while words and words[0] in usage(*command)[0]:
            command.append(words.pop(0))
        subcommands, options, takes_arguments = usage(*command)
        assert takes_arguments or not (subcommands and words and words[0][0].isalpha()), f"no command: stipple {line}"
        for option in (word.split("=")[0] for word in words if word.startswith("--")):
            assert option in options, f"no option {option}: stipple {line}"

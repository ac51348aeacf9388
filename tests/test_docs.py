"""The manual says what the product does."""

import inspect
import re
import shlex
from pathlib import Path

import click
import pytest

from cl_cli.main import program
from tests import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_pages_are_current(service):
    for file, page in reference.pages(service).items():
        assert (reference.DOCS / file).read_text() == page, f"run `make reference` for {file}"
        assert "\nNone\n" not in page, f"something in {file} has no description"


def test_every_command_has_an_example_of_itself():
    for name, command in reference.leaf_commands():
        assert f"conceptlearner {name}" in inspect.cleandoc(command.help).partition("Example:")[2]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_commands_in_a_page_parse(page):
    blocks = re.findall(r"```(?:sh|console|bash)\n(.*?)```", page.read_text(), re.S)
    commands = re.findall(
        r"""^(?:\$ )?conceptlearner ((?:"[^"]*"|'[^']*'|\\\n|[^\n#|>&])*)""", "".join(blocks), re.M
    )
    for line in commands:
        command, words = program, shlex.split(line.replace("\\\n", " "))
        while isinstance(command, click.Group) and words and words[0] in command.commands:
            command = command.commands[words.pop(0)]
        assert command is not program or words == ["--help"], line
        _, extra, _ = command.make_parser(
            click.Context(command, **command.context_settings)
        ).parse_args(words)
        assert not extra, line


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_links_in_a_page_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

"""Writes the reference pages from the commands' help, the docstrings and the SQL comments.

Run it with `make reference`. A test fails while the pages differ from what it would write.
"""

import inspect
import re
from pathlib import Path

import click

import cl_service
from cl_cli.main import program
from cl_service.api.collection import Collection
from cl_service.api.service import Service

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- Written by `make reference`. Edit its source, not this page. -->"


def pages(service):
    return {
        "cli-reference.md": _page("Command reference", _CLI_INTRODUCTION, _commands()),
        "python-reference.md": _page("Python reference", _PYTHON_INTRODUCTION, _classes()),
        "sql-reference.md": _page("SQL reference", _SQL_INTRODUCTION, _routines(service)),
    }


def leaf_commands(group=program, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from leaf_commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


_CLI_INTRODUCTION = """\
Most commands take `--collection NAME` (by default `default`), and those that print rows take
`--format table|csv|json`; neither is repeated below. Rows go to standard output and progress to
standard error. An IMAGE is a key or a file; a key with several images stands for its first."""

_PYTHON_INTRODUCTION = """\
```python
import cl_service

with cl_service.connect() as service:
    photos = service.collection("default")
    for hit in photos.top_images("floral", k=5):
        print(hit.key, hit.probability)
```

Rows come as lists of named tuples, which `pandas.DataFrame` takes as they are. A mistake raises
`cl_service.UserError`, or its subclass `NotFoundError`, with a message that names the remedy.
`ConflictError` says that someone else's change is in the way, `ConfirmationError` that the call
needs `yes=True`, and `TransientError` that trying again may help. All are a `cl_service.Error`.

An image is named by its key, or by the `image_id` of a result. Where keys are numbers, wrap an id
from elsewhere in `cl_service.ImageId`."""

_SQL_INTRODUCTION = """\
Everything public is in the schema `cl`; the [cookbook](cookbook.md) shows it in use. The tables in
`cl_store` are private and change between releases.

The functions take a concept's name in any letter case, in the singular or the plural, and a phrase
also in the paper's notation (`flower-yellow:AMOD`). An unknown name raises an error with the
nearest names as its hint. `collection` names the concept's collection: by default the image's own
where there is an image, else `default`."""


def _page(title, introduction, sections):
    return "\n\n".join([GENERATED, f"# {title}", introduction, *sections]) + "\n"


def _commands():
    for name, command in leaf_commands():
        context = click.Context(command)
        arguments = command.collect_usage_pieces(context)[1:]
        yield f"## {' '.join([name, *arguments])}"
        text, _, example = inspect.cleandoc(command.help).replace("\b\n", "").partition("Example:")
        yield text.strip()
        lines = [line.strip() for line in example.strip().splitlines()]
        yield "```sh\n" + "\n".join(lines) + "\n```"
        options = [
            [cell.replace("|", "\\|").replace("  ", " ") for cell in record]
            for option in command.params
            if isinstance(option, click.Option)
            and option.name not in ("collection", "form")
            and (record := option.get_help_record(context))
        ]
        if options:
            rows = "\n".join(f"| `{flag}` | {meaning} |" for flag, meaning in options)
            yield f"| Option | Meaning |\n|---|---|\n{rows}"


def _classes():
    from cl_service.api.session import Session

    yield "## Connecting"
    yield _member("cl_service.connect", cl_service.connect)
    for owner in (Service, Collection, Session):
        yield f"## {owner.__name__}"
        for part in owner.__mro__[:-1]:
            members = [
                _member(f"{owner.__name__.lower()}.{name}", member)
                for name, member in vars(part).items()
                if not name.startswith("_") and name != "record"
                if inspect.isfunction(member) or isinstance(member, property)
            ]
            if members and part is owner:
                yield inspect.getdoc(part)
            elif members and part.__doc__:
                title, _, text = inspect.getdoc(part).partition(".")
                yield f"## {owner.__name__}: {title.lower()}\n\n{text.strip()}".strip()
            yield from members


def _member(name, member):
    if not isinstance(member, property):
        bare = [
            parameter.replace(annotation=inspect.Parameter.empty)
            for parameter in inspect.signature(member).parameters.values()
            if parameter.name != "self"
        ]
        name += str(inspect.Signature(bare))
    return f"### `{name}`\n\n{inspect.getdoc(member)}"


def _routines(service):
    yield "## Views"
    for view in service.sql(
        """SELECT relname AS name, obj_description(c.oid, 'pg_class') AS comment,
                  string_agg(attname || ' ' || format_type(atttypid, NULL), ', ' ORDER BY attnum)
           FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
           WHERE relnamespace = 'cl'::regnamespace GROUP BY c.oid, relname ORDER BY relname"""
    ):
        yield f"### cl.{view.name}\n\n{view.comment}\n\nColumns: `{_short_types(view[2])}`"
    yield "## Functions"
    for function in service.sql(
        """SELECT proname AS name, pg_get_function_arguments(oid) AS arguments,
                  pg_get_function_result(oid) AS result, obj_description(oid, 'pg_proc') AS comment
           FROM pg_proc WHERE pronamespace = 'cl'::regnamespace
           ORDER BY proname, pg_get_function_arguments(oid) LIKE 'embedding%', 2"""
    ):
        arguments = re.sub(r"::\w+(\[\])?", "", function.arguments).replace(" DEFAULT", " =")
        result = function.result.removeprefix("TABLE(").removesuffix(")")
        yield f"### cl.{function.name}({arguments})".replace('"', "")
        yield f"{function.comment}\n\nReturns `{_short_types(result)}`"


def _short_types(columns):
    columns = columns.replace("timestamp with time zone", "timestamptz")
    return columns.replace(" without time zone", "")


if __name__ == "__main__":
    from tests.benchmarks.report import scratch_service

    with scratch_service() as scratch:
        for file, page in pages(scratch).items():
            (DOCS / file).write_text(page)

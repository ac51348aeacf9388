"""Keeping what `DROP ... CASCADE` takes with it: users' views, indexes, grants and the like."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psycopg

from cl_service.errors import DatabaseUnavailableError, DiskFullError, UserError
from cl_service.store.database import Database
from cl_service.store.sql_errors import user_sql

# Everything in the database that is not built in, temporary, or a part of something else.
_OBJECTS = """
    SELECT classid, objid, objsubid, type AS kind, identity, schema
    FROM (SELECT classid, objid, 0 AS objsubid FROM pg_depend WHERE objsubid = 0
          GROUP BY 1, 2 HAVING NOT bool_or(deptype IN ('i', 'e'))
          UNION SELECT tableoid, oid, 0 FROM pg_namespace
          UNION SELECT c.tableoid, c.oid, attnum
                FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
                WHERE relkind IN ('r', 'p', 'f') AND attnum > 0 AND NOT attisdropped) listed,
         pg_identify_object(classid, objid, objsubid)
    WHERE objid >= 16384 AND identity !~ '\\mpg_(temp|toast)'"""


@dataclass(frozen=True)
class Dependent:
    """A database object, with the SQL that makes it again."""

    name: str
    """Its kind and its qualified name."""
    internal: bool
    """Whether it is in `cl_store`, where the backup decides what exists."""
    definition: str | None
    settings: list[str]
    """Sets its owner, grants and comments."""
    revocations: list[str]
    refresh: str | None
    """Fills a materialized view that was filled."""


def drop(database: Database, statements: Sequence[str]) -> list[Dependent]:
    """Run the statements, and return all that they dropped."""
    database.set_local("search_path", "")  # So that definitions name every schema.
    script = ";\n".join(statements)
    with database.transaction():  # A trial run is the only exact account of a cascade.
        before = _names(database)
        database.execute(script)
        doomed = before - _names(database)
        raise psycopg.Rollback
    dropped = _describe(database, list(doomed))
    database.execute(script)
    return list(dropped.values())


def recreate(database: Database, dropped: Sequence[Dependent]) -> list[str]:
    """Bring back whatever is missing or differs. Returns what does not fit, with the reasons."""
    database.set_local("search_path", "")
    lost: list[str] = []
    # Indexes come last, so that a unique one which no longer holds does not cost a view its rows.
    for indexes in (False, True):
        group = [old for old in dropped if old.name.startswith("index ") == indexes]
        names = [old.name for old in group]
        now = _describe(database, names)
        visible = (old for old in group if not old.internal)
        changed = [
            o for o in visible if o.name not in now or now[o.name].definition != o.definition
        ]
        lost += [old.name for old in changed if not old.definition]
        lost += _run_all(
            database,
            {
                f"the changes to {old.name}" if old.name in now else old.name: [old.definition]
                for old in changed
                if old.definition
            },
        )
        now = _describe(database, names)
        for old, new in ((old, now[old.name]) for old in group if old.name in now):
            if old.settings != new.settings:
                what = f"the owner, grants and comments of {old.name}"
                if failed := _run_all(database, {what: new.revocations + old.settings}):
                    lost += failed
                    del now[old.name]  # Another's query must not be run with our rights.
        unfilled = (old for old in group if old.name in now and not now[old.name].refresh)
        lost += _run_all(
            database, {f"the rows of {old.name}": [old.refresh] for old in unfilled if old.refresh}
        )
    return lost


def _names(database: Database) -> set[str]:
    return set(database.values(f"SELECT kind || ' ' || identity FROM ({_OBJECTS}) objects"))


def _describe(database: Database, names: list[str]) -> dict[str, Dependent]:
    query = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8").replace("%", "%%")
    named = f"SELECT * FROM ({_OBJECTS}) objects WHERE kind || ' ' || identity = ANY (%s)"
    found = database.all(Dependent, f"WITH object AS MATERIALIZED ({named})\n{query}", [names])
    return {dependent.name: dependent for dependent in found}


def _run_all(database: Database, scripts: dict[str, list[str]]) -> list[str]:
    """Run each script, again and again while any succeeds, since one may need another.

    Returns the names of those that fail, with the reasons.
    """
    while True:
        reasons = {}
        for name, statements in scripts.items():
            try:
                with user_sql(), database.transaction():
                    database.execute(";\n".join(statements))
            except (DatabaseUnavailableError, DiskFullError):
                raise
            except UserError as error:
                reasons[name] = error.cause.partition("\n")[0]
        if len(reasons) == len(scripts):
            return [f"{name} ({reason})" for name, reason in reasons.items()]
        scripts = {name: scripts[name] for name in reasons}

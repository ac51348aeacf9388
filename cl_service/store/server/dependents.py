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
    """Whether it is ours and in `cl_store`, where the backup decides what exists."""
    removal: str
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
    # Indexes come last, so that a unique one which no longer holds does not cost a view its rows.
    indexes = [old for old in dropped if old.name.startswith("index ")]
    others = [old for old in dropped if not old.name.startswith("index ")]
    return [
        loss
        for group in (others, indexes)
        for step in (_create, _complete)
        for loss in step(database, group, _describe(database, [old.name for old in group]))
    ]


def _create(database: Database, group: list[Dependent], now: dict[str, Dependent]) -> list[str]:
    """Create what the backup lacks, and put today's version in place of the backup's."""
    users = [old for old in group if not old.internal]
    missing = [old.name for old in users if not old.definition and old.name not in now]
    scripts = {
        old.name: [old.definition]
        for old in users
        if old.definition and (old.name not in now or now[old.name].definition != old.definition)
    }
    failed = _run_all(database, scripts)
    removals = {name: [now[name].removal] for name in failed if name in now}
    failed = _run_all(database, {name: removals.get(name, []) + scripts[name] for name in failed})
    return missing + [f"{'the changes to ' * (n in now)}{n} ({why})" for n, why in failed.items()]


def _complete(database: Database, group: list[Dependent], now: dict[str, Dependent]) -> list[str]:
    """Set owners, grants and comments, and fill the materialized views."""
    pairs = [(old, now[old.name]) for old in group if old.name in now]
    changed = [(old, new) for old, new in pairs if old.settings != new.settings]
    unset = _run_all(database, {old.name: new.revocations + old.settings for old, new in changed})
    # Not where the owner could not be set, or another role's query would run with our rights.
    to_fill = [old for old, new in pairs if not new.refresh and old.name not in unset]
    empty = _run_all(database, {old.name: [old.refresh] for old in to_fill if old.refresh})
    return [
        *(f"the owner, grants and comments of {name} ({why})" for name, why in unset.items()),
        *(f"the rows of {name} ({why})" for name, why in empty.items()),
    ]


def _names(database: Database) -> set[str]:
    return set(database.values(f"SELECT kind || ' ' || identity FROM ({_OBJECTS}) objects"))


def _describe(database: Database, names: list[str]) -> dict[str, Dependent]:
    query = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8").replace("%", "%%")
    named = f"SELECT * FROM ({_OBJECTS}) objects WHERE kind || ' ' || identity = ANY (%s)"
    found = database.all(Dependent, f"WITH object AS MATERIALIZED ({named})\n{query}", [names])
    return {dependent.name: dependent for dependent in found}


def _run_all(database: Database, scripts: dict[str, list[str]]) -> dict[str, str]:
    """Run each script, again and again while any succeeds, since one may need another.

    Returns the reason for each that fails.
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
            return reasons
        scripts = {name: scripts[name] for name in reasons}

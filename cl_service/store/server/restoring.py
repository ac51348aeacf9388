"""Putting a backup in place of the database's contents, in one transaction."""

from collections import Counter
from pathlib import Path

import cl_schema
from cl_service.errors import ConfirmationError, ConflictError, UserError
from cl_service.store import collections, table_locks
from cl_service.store.database import Database
from cl_service.store.server import backups, dependents, installation
from cl_service.store.sql_errors import user_sql

# Ids differ between databases, so a judgement is recognised by its time and its answer.
_SAID = """
    SELECT collection, 'judgement' AS kind, judged_at, present, count(*)
    FROM cl.judgement_history GROUP BY 1, 3, 4
    UNION ALL
    SELECT collection, 'teaching answer', judged_at, relevant, count(*)
    FROM cl.feedback_labels WHERE relevant IS NOT NULL GROUP BY 1, 3, 4"""
# The server does not tell its memory, but this is about a quarter of it.
_MEMORY_FOR_INDEXES = """
    SELECT least(setting::bigint * 4, 2147483647) || 'kB' FROM pg_settings
    WHERE name = 'effective_cache_size'"""
_NEW_TABLES = """
    SELECT oid::regclass::text FROM pg_locks JOIN pg_class ON oid = relation
    WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relkind IN ('r', 'm')"""


def restore(database: Database, file: Path, replace: bool, yes: bool) -> None:
    """Load and upgrade a backup, all or nothing. Tables that it lacks are left alone."""
    if not file.is_file():
        raise UserError(f"There is no file {file}.")
    if not replace and collections.names(database):
        raise ConflictError(
            "The database has collections, which the backup's would replace.",
            "Add --replace, or restore into another CL_HOME.",
        )
    with installation.schema_change(database) as change:
        try:
            with user_sql():
                lost = _replace_contents(change, file, replace)
        except UserError as error:
            if type(error) is not UserError:
                raise
            cause = f"{file} was not restored, and nothing was changed: {error.cause}"
            raise UserError(cause, error.remedy) from error
        if lost and not yes:
            raise ConfirmationError("\n  ".join([f"Restoring {file} would lose:", *lost]) + "\n")
        tables = change.database.values(_NEW_TABLES)
    database.close()  # Its prepared statements name tables that have been replaced.
    database.execute(f"ANALYZE {', '.join(tables)}")


def _replace_contents(change: installation.SchemaChange, file: Path, replace: bool) -> list[str]:
    """Returns what has been lost."""
    database = change.database
    drops = [
        "DROP SCHEMA cl, cl_store CASCADE",
        *(backups.drop_statements(file) if replace else ()),
    ]
    names, said, dropped = table_locks.run_alone(
        database,
        change.relations(),
        lambda: (collections.names(database), _said(database), dependents.drop(database, drops)),
    )
    database.set_local("maintenance_work_mem", database.value(_MEMORY_FOR_INDEXES))
    backups.load(database, file, replace)
    if not database.value("SELECT to_regclass('cl_store.alembic_version')"):
        raise UserError("It is not a backup of ConceptLearner.")
    if database.value("SELECT version_num FROM cl_store.alembic_version") > cl_schema.REVISION:
        raise UserError("It comes from a newer release.", "Upgrade ConceptLearner, and try again.")
    change.upgrade()

    kept = collections.names(database)
    counts: Counter[tuple[object, ...]] = Counter()
    for key, count in (said - _said(database)).items():
        counts[key[:2]] += count
    return [
        *(f"the collection {name}" for name in names if name not in kept),
        *(f"{n:,} {kind}{'s' * (n > 1)} in {name}" for (name, kind), n in counts.items()),
        *dependents.recreate(database, dropped),
    ]


def _said(database: Database) -> Counter[tuple[object, ...]]:
    return Counter({row[:-1]: row[-1] for row in database.rows(_SAID)})

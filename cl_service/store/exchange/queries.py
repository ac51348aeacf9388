"""The rows of a user's query, on this database or on another, as Arrow batches."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cl_service.errors import DatabaseUnavailableError, UserError
from cl_service.home import private_folder
from cl_service.store.database import Database
from cl_service.store.exchange import exports

# Any other is text. As JSON, a decimal keeps all its digits.
_TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), pa.int64()),
    **dict.fromkeys(("float4", "float8"), pa.float64()),
    **dict.fromkeys(("numeric", "json", "jsonb"), pa.json_()),
    "bool": pa.bool_(),
    "bytea": pa.binary(),
}


def without_password(url: str) -> str:
    return make_conninfo(**{k: v for k, v in _parts(url).items() if "password" not in k})


def server_name(url: str) -> str:
    """The host, port and database, which stay the same when the user or the password changes."""
    parts = _parts(url)
    return f"{parts.get('host', '')}:{parts.get('port', 5432)}/{parts.get('dbname', '')}"


def _parts(url: str) -> dict[str, str]:
    try:
        return {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except psycopg.Error:
        # libpq's own message would repeat the URL, password and all.
        raise UserError(
            "The source's URL is not one of PostgreSQL.",
            "Write it as postgresql://user:password@host:port/name.",
        ) from None


def run(url: str, query: str) -> tuple[pa.Schema, Callable[[], Iterator[pa.RecordBatch]]]:
    """Run a query once, read-only. Its rows wait in a temporary file, to be read again and again.

    A second run could give other rows, or the same ones in another order.
    """
    spool = tempfile.TemporaryFile(dir=private_folder("cache"))  # noqa: SIM115 (the reader owns it)
    try:
        with closing(Database(lambda: url)) as database, exports.stream(database, query) as result:
            schema = pa.schema([(column.name, _arrow_type(column)) for column in result.columns])
            with pa.ipc.new_file(spool, schema) as writer:
                for batch in result.batches:
                    columns = list(map(_typed, batch.columns, result.columns))
                    writer.write_batch(pa.record_batch(columns, schema=schema))
    except DatabaseUnavailableError as error:
        raise UserError(
            error.cause,
            "Check --source-url. Its password is never stored: give the URL again, or put the "
            "password in PGPASSWORD or ~/.pgpass.",
        ) from None
    reader = pa.ipc.open_file(spool)
    return schema, lambda: map(reader.get_batch, range(reader.num_record_batches))


def _arrow_type(column: exports.Column) -> pa.DataType:
    return pa.json_() if column.is_array else _TYPES.get(column.type, pa.string())


def _typed(texts: pa.Array, column: exports.Column) -> pa.Array:
    if _arrow_type(column) == pa.binary():
        return pa.array(
            [text and bytes.fromhex(text[2:]) for text in texts.to_pylist()], pa.binary()
        )
    if column.type == "numeric":
        texts = pc.if_else(pc.is_in(texts, pa.array(["NaN", "Infinity", "-Infinity"])), None, texts)
    return texts.cast(_arrow_type(column))

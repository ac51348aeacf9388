"""A connection for each thread, whose errors become messages for users."""

import functools
import logging
import threading
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import class_row
from psycopg.types.json import JsonbBinaryDumper, JsonbDumper
from psycopg.types.numeric import Int8BinaryDumper, Int8Dumper

from cl_service.errors import DatabaseUnavailableError, TransientError, UserError
from cl_service.image_ids import ImageId
from cl_service.store.lock_watch import LockWatch, Watched
from cl_service.store.sql_errors import explained

if TYPE_CHECKING:  # Importing SQLAlchemy would double the time of a look-up.
    from sqlalchemy import ClauseElement

# A named tuple with a field for each column of its query.
Record: TypeAlias = Any
Query: TypeAlias = "str | sql.SQL | sql.Composed | ClauseElement"
Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any] | None
Connection: TypeAlias = psycopg.Connection[Any]
Row = TypeVar("Row")

# For users' own connections too. psycopg would size a list of ids by its last one.
psycopg.adapters.register_dumper(ImageId, Int8BinaryDumper)
psycopg.adapters.register_dumper(ImageId, Int8Dumper)


class Rows(list[Record]):
    """Records, and the names of their columns, which an empty result has too."""

    def __init__(self, columns: Iterable[str] = (), values: Iterable[Iterable[Any]] = ()) -> None:
        self.columns = tuple(columns)
        if "image_id" in self.columns:
            values = map(functools.partial(_with_image_id, self.columns.index("image_id")), values)
        super().__init__(map(_record_type(self.columns)._make, values))


def _with_image_id(place: int, row: Iterable[Any]) -> list[Any]:
    values = list(row)
    if type(values[place]) is int:
        values[place] = ImageId(values[place])
    return values


@functools.lru_cache(maxsize=512)
def _record_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Record", columns, rename=True)


class Database:
    """Runs SQL text and SQLAlchemy Core statements. Dicts are sent as `jsonb`.

    A statement commits at once, unless it is inside `transaction()`. An error in its SQL is a bug
    of ours and stays psycopg's, unless it runs inside `sql_errors.user_sql()`.
    """

    def __init__(
        self,
        locate: Callable[[], str],
        prepare: Callable[["Database"], None] = lambda database: None,
        notify: Callable[[str], None] | None = None,
    ) -> None:
        """`locate` gives the URL, and `prepare` sets up each new connection.

        `notify` is told whom a statement is waiting for. By default that is logged as a warning.
        """
        self.notify = notify or logging.getLogger("conceptlearner").warning
        self._watch = LockWatch(self.notify)
        self._locate = locate
        self._prepare = prepare
        self._local = threading.local()
        self._connections: dict[threading.Thread, Connection] = {}

    @property
    def url(self) -> str:
        return self._locate()

    @property
    def connection(self) -> Connection:
        """This thread's. One that broke is replaced, but never in the middle of a transaction."""
        connection: Connection | None = getattr(self._local, "connection", None)
        if connection is not None and (not connection.closed or self._local.depth):
            return connection
        connect = functools.partial(_connect, self.url)
        connection = connect()
        for thread in [thread for thread in list(self._connections) if not thread.is_alive()]:
            if abandoned := self._connections.pop(thread, None):  # Another thread may be first.
                abandoned.close()
        self._connections[threading.current_thread()] = connection
        self._local.connection, self._local.depth = connection, 0
        try:
            with explained():  # Asked for, because a pooler makes up the one in `connection.info`.
                [[pid]] = connection.execute("SELECT pg_backend_pid()")
            self._local.watching = functools.partial(self._watch.watching, pid, connect)
            self._prepare(self)
        except BaseException:
            connection.close()
            raise
        return connection

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def execute(self, query: Query, parameters: Parameters = None) -> int:
        """Run a statement, and return how many rows it touched.

        Outside a transaction, one that loses a deadlock has changed nothing, and is run again.
        """
        retries = 2
        while True:
            try:
                with self.cursor() as cursor:
                    return cursor.execute(*_compiled(query, parameters)).rowcount
            except TransientError as error:
                alone = self.connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
                if not (alone and retries) or isinstance(error.__cause__, errors.LockNotAvailable):
                    raise
                retries -= 1

    def set_local(self, name: str, value: str) -> None:
        """Change a setting of the server until the transaction ends."""
        self.execute("SELECT set_config(%s, %s, true)", [name, value])

    def rows(self, query: Query, parameters: Parameters = None, *, binary: bool = False) -> Rows:
        """The result; of several statements, the last one's. `binary` is faster for vectors."""
        with self.cursor() as cursor:
            cursor.execute(*_compiled(query, parameters), binary=binary)
            while cursor.nextset():
                pass
            if cursor.description is None:
                return Rows()
            return Rows((column.name for column in cursor.description), cursor.fetchall())

    def all(
        self, kind: type[Row], query: Query, parameters: Parameters = None, *, binary: bool = False
    ) -> list[Row]:
        """The result as instances of a class that has a field for each column."""
        with self.cursor() as cursor:
            cursor.row_factory = class_row(kind)
            return cursor.execute(*_compiled(query, parameters), binary=binary).fetchall()

    def first(
        self, kind: type[Row], query: Query, parameters: Parameters = None, *, binary: bool = False
    ) -> Row | None:
        return next(iter(self.all(kind, query, parameters, binary=binary)), None)

    def row(self, query: Query, parameters: Parameters = None) -> Record:
        """The first record, or None."""
        return next(iter(self.rows(query, parameters)), None)

    def value(self, query: Query, parameters: Parameters = None) -> Any:
        """The first record's first value, or None."""
        return next(iter(self.values(query, parameters)), None)

    def values(self, query: Query, parameters: Parameters = None) -> list[Any]:
        """The first value of every record."""
        return [record[0] for record in self.rows(query, parameters)]

    @contextmanager
    def cursor(self) -> Iterator[psycopg.Cursor[Any]]:
        with explained(), self.connection.cursor() as cursor, self.watched():
            yield cursor

    @contextmanager
    def transaction(self) -> Iterator[None]:
        connection = self.connection
        self._local.depth += 1
        try:
            with explained(), connection.transaction():
                yield
        finally:
            self._local.depth -= 1

    def watched(self) -> AbstractContextManager[Watched]:
        """While this thread's open connection waits for a lock, tell `notify` who holds it."""
        return cast(AbstractContextManager[Watched], self._local.watching())


def _compiled(query: Query, parameters: Parameters) -> tuple[Any, Parameters]:
    """The query as psycopg takes it. Values are adapted by psycopg, in Core statements too."""
    if not isinstance(query, str | sql.Composable):
        from sqlalchemy.dialects.postgresql.psycopg import dialect

        compiled = query.compile(dialect=dialect(), compile_kwargs={"render_postcompile": True})
        query, parameters = str(compiled), compiled.params
    if isinstance(parameters, Mapping):
        return query, {name: _unmixed(value) for name, value in parameters.items()}
    return query, parameters and [_unmixed(value) for value in parameters]


def _unmixed(value: Any) -> Any:
    """psycopg refuses a list that has both ids and plain integers."""
    if type(value) is list and ImageId in map(type, value):
        return [int(each) if type(each) is ImageId else each for each in value]
    return value


def _connect(url: str) -> Connection:
    try:
        options = {"connect_timeout": 10, "application_name": "conceptlearner"}
        options |= conninfo_to_dict(url) | {"client_encoding": "UTF8"}
    except psycopg.Error:
        # libpq's own message would repeat the URL, password and all.
        raise UserError(
            "The database URL is malformed.",
            "Write it as postgresql://user:password@host:port/name, "
            "with special characters percent-encoded.",
        ) from None
    if "@" in str(options.get("host")).lstrip("@") and not str(options["host"]).startswith("/"):
        raise UserError(
            "The database URL has two @ signs.", "Write the one in the password as %40."
        )
    try:
        connection = psycopg.connect(autocommit=True, **options)  # type: ignore[arg-type]
    except psycopg.Error as error:
        reason = str(error).splitlines()[0].removeprefix("connection failed: ")
        if not str(options.get("port", "0")).replace(",", "").isdigit():
            reason = "its port is not a number, or its password has a / that should be %2F"
        raise DatabaseUnavailableError(
            f"Cannot connect to the database: {reason}.",
            "Check that the server runs and that CL_DATABASE_URL is right.",
        ) from None
    connection.adapters.register_dumper(dict, JsonbBinaryDumper)
    connection.adapters.register_dumper(dict, JsonbDumper)
    return connection

"""Throwaway databases on a real server."""

import uuid
from contextlib import contextmanager
from functools import cached_property
from urllib.parse import urlsplit

import cl_service


class Server:
    def __init__(self, url):
        self.url = url

    def run(self, statement):
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    @contextmanager
    def database(self, like=None, empty=False):
        """The URL of a copy of the database `like`, of an empty one, or of an installed one."""
        name = f"test_{uuid.uuid4().hex}"
        template = "template0" if empty else urlsplit(like or self._installed).path[1:]
        self.run(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield self._url_of(name)
        finally:
            self.run(f"DROP DATABASE {name} WITH (FORCE)")

    @cached_property
    def _installed(self):
        name = f"installed_{uuid.uuid4().hex}"
        self.run(f"CREATE DATABASE {name} TEMPLATE template0")
        cl_service.connect(self._url_of(name)).close()
        return self._url_of(name)

    def _url_of(self, name):
        return urlsplit(self.url)._replace(path=f"/{name}").geturl()


def contents(service, *schemas):
    """The rows of every table and view in these schemas, as sorted text."""
    names = service.sql(
        """SELECT format('%%I.%%I', table_schema, table_name) FROM information_schema.tables
           WHERE table_schema = ANY (%s)""",
        [list(schemas)],
    )
    return {name: sorted(service.sql(f"SELECT t::text FROM {name} t")) for (name,) in names}

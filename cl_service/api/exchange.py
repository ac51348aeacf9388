"""Bringing tables in, and writing results out."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cl_service.api.base import CollectionPart, ServicePart
from cl_service.api.learning import File, Learning, Report
from cl_service.sources.options import Frame, SourceOptions

if TYPE_CHECKING:
    from cl_service.workflows.exchange.importing import ImportedTable


class ServiceExchange(ServicePart):
    """Importing and exporting tables."""

    def import_table(
        self,
        file: "File | Frame",
        table: str | None = None,
        *,
        replace: bool = False,
        decimal: str | None = None,
        date_format: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | None = None,
    ) -> "ImportedTable":
        """Load a CSV, Parquet, Excel or JSON file as a table in `public`, named after the file.

        A pandas or Polars DataFrame or an Arrow table works too, given the name `table`.
        Each column gets the type that all its values fit, and leading zeros stay. `decimal` is
        `.` or `,`. The result has the table's `name`, `columns` and `rows`.
        """
        from cl_service.sources.tables.frames import open_frame
        from cl_service.workflows.exchange.importing import import_table

        options = SourceOptions(
            encoding=encoding,
            separator=separator,
            date_format=date_format,
            decimal=decimal,
            sheet=sheet,
        )
        return import_table(
            self.database,
            Path(file).expanduser() if isinstance(file, str | os.PathLike) else open_frame(file),
            table,
            options,
            decimal=decimal,
            replace=replace,
            progress=self.progress,
        )

    def export(self, file: File, query: str, *, replace: bool = False) -> int:
        """Stream a query's rows to a `.csv` or `.parquet` file, and count them."""
        from cl_service.workflows.exchange.exporting import export_query

        return export_query(self.database, query, Path(file).expanduser(), replace, self.progress)

    def demo(self, encoder: str | None = None) -> Report:
        """Generate a small shop: the learnt collection `demo`, and the table `demo_sales`."""
        from cl_service.workflows.exchange import demo

        listings = demo.prepare(self.database, self.progress)
        photos = Learning(self.database, demo.COLLECTION, self.progress)
        return photos.learn(listings, encoder=encoder, change_encoder=True)


class Exchange(CollectionPart):
    """Exporting a collection."""

    def export(self, file: File, view: str = "item_matches", *, replace: bool = False) -> int:
        """Stream a view's rows for this collection to `.csv` or `.parquet`, and count them."""
        from cl_service.store.exchange import exports
        from cl_service.workflows.exchange.exporting import export_query

        query = exports.view_query(self.database, view, self.record.name)
        return export_query(self.database, query, Path(file).expanduser(), replace, self.progress)

    def export_sidecars(
        self, folder: File, *, min_probability: float | None = None, replace: bool = False
    ) -> int:
        """Write each image's accepted tags to an XMP sidecar under a folder, and count those.

        Accepted are its own tags and the concepts that a person confirmed, less those that a
        person rejected. `min_probability` adds the matches that are at least so probable.
        `replace` overwrites an earlier export, but never another program's sidecars.
        """
        from cl_service.workflows.exchange.sidecars import export_sidecars

        return export_sidecars(
            self.database,
            self.record.collection_id,
            Path(folder).expanduser(),
            min_probability,
            replace,
            self.progress,
        )

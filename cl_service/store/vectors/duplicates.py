"""Groups of near-duplicate images."""

import numpy as np
import pyarrow as pa

from cl_service.arrays import Ints
from cl_service.store import bulk
from cl_service.store.database import Database


def replace(database: Database, collection_id: int, image_ids: Ints, group_ids: Ints) -> None:
    database.execute("DELETE FROM cl_store.duplicates WHERE collection_id = %s", [collection_id])
    batch = {
        "image_id": image_ids,
        "group_id": group_ids,
        "collection_id": np.full(len(image_ids), collection_id, np.int32),
    }
    bulk.write_binary(database, "cl_store.duplicates", batch)


def of_collection(database: Database, collection_id: int) -> tuple[Ints, Ints]:
    """The images that have a near-duplicate, and their groups."""
    table = bulk.read(
        database,
        "SELECT image_id, group_id FROM cl_store.duplicates WHERE collection_id = %s",
        [collection_id],
        image_id=pa.int64(),
        group_id=pa.int64(),
    )
    return table["image_id"].to_numpy(), table["group_id"].to_numpy()

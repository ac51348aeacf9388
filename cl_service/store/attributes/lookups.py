"""Look-ups of attributes. They are SQL text, which keeps their commands quick to start."""

from cl_service.store.database import Database, Rows


def overview(database: Database, collection: str) -> Rows:
    query = """SELECT attribute, cardinality(known_values) AS values, items, given, filled, doubted,
                      accuracy, baseline, coverage, threshold, picture_only
               FROM cl.attributes WHERE collection = %s ORDER BY attribute"""
    return database.rows(query, [collection])


def doubts(database: Database, collection: str, attribute: str | None, k: int | None) -> Rows:
    """The given values that nobody has answered on and that look like another, the worst first."""
    query = """
        SELECT d.*, (SELECT path FROM cl.images i WHERE i.collection = %(collection)s
                     AND i.key = d.key ORDER BY missing, image_id LIMIT 1)
        FROM (SELECT key, attribute, given, predicted, doubt FROM cl.item_attributes
              WHERE collection = %(collection)s AND attribute = coalesce(%(attribute)s, attribute)
                AND source = 'given' AND cl_store.fold(predicted) <> cl_store.fold(given)
              ORDER BY doubt DESC, key, attribute LIMIT %(k)s) d
        ORDER BY doubt DESC, key, attribute"""
    return database.rows(query, {"collection": collection, "attribute": attribute, "k": k})

"""Tables, migrations, views and functions."""

# The newest migration. Written out so that connecting need not import Alembic; a test checks it.
REVISION = "0002"

# The views spell out one inner product per detector, so a concept has at most this many.
MAX_DETECTORS = 10
CATEGORIES = ("thing", "colour", "pattern", "material", "scene", "action", "name", "other")

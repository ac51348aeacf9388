"""Every feature, as each interface has it."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from tests.data import data_path

COMMON, TYPICAL, OTHER = "label00000", "label00015", "label00001"
KEY = "S30"
OUTSIDE = "coco/images/139.jpg"


@dataclass(frozen=True)
class LookUp:
    """What changes nothing, and so can be repeated."""

    title: str
    command: list | None = None
    python: Callable | None = None
    sql: str | None = None
    page: str | None = None


def look_ups(photos, has_encoder):
    image_id = photos.match([], k=1)[0].image_id
    session = photos.feedback(like=[image_id])
    session.label({hit.image_id: n % 2 == 0 for n, hit in enumerate(session.next(10))})
    where = "collection = 'default'"
    yield LookUp("Status", ["status"], photos.status, "TABLE cl.collections", "/status")
    yield LookUp(
        "The concepts",
        ["concepts"],
        photos.concepts,
        f"SELECT * FROM cl.concepts WHERE {where}",
        "/",
    )
    yield LookUp(
        "Concepts by name",
        ["concepts", "lable0001"],
        lambda: photos.find_concepts("lable0001"),
        "SELECT * FROM cl.find_concepts('lable0001')",
        "/?text=lable0001",
    )
    yield LookUp(
        "A concept's best images",
        ["rank", TYPICAL],
        lambda: photos.top_images(TYPICAL),
        f"SELECT * FROM cl.top_images('{TYPICAL}')",
        f"/concept?name={TYPICAL}",
    )
    yield LookUp(
        "Two common concepts, not a third",
        ["rank", COMMON, "--and", OTHER, "--not", TYPICAL],
        lambda: photos.match([COMMON, OTHER], [TYPICAL]),
        f"SELECT * FROM cl.match('{{{COMMON},{OTHER}}}', '{{{TYPICAL}}}')",
    )
    yield LookUp(
        "An image's concepts",
        ["recognize", KEY],
        lambda: photos.top_concepts(KEY),
        f"SELECT * FROM cl.top_concepts({image_id})",
        f"/images/{image_id}",
    )
    yield LookUp(
        "Similar images",
        ["similar", KEY],
        lambda: photos.similar_images(KEY),
        f"SELECT * FROM cl.similar_images({image_id})",
        f"/parts/similar?like={image_id}",
    )
    yield LookUp(
        "The surest label issues",
        ["labels", "issues"],
        photos.label_issues,
        f"SELECT * FROM cl.label_issues WHERE {where} ORDER BY confidence DESC LIMIT 50",
        "/review",
    )
    yield LookUp(
        "A session's next questions",
        ["feedback", "next"],
        lambda: photos.session().next(),
        page=f"/api/sessions/{session.session_id}",
    )
    for view in ("item_matches", "item_scores"):
        yield LookUp(
            f"One concept of `{view}`, with sales",
            sql=f"""SELECT corr(m.score, s.price) FROM cl.{view} m JOIN sales s ON s.sku = m.key
                    WHERE {where} AND concept = '{TYPICAL}'""",
        )
    yield LookUp(
        "Every concept's return rate",
        sql=f"""SELECT concept, avg(returned::int) FROM cl.item_matches m
                JOIN sales s ON s.sku = m.key WHERE {where} GROUP BY 1""",
    )
    if has_encoder:
        outside, texts = data_path(OUTSIDE), (f"shirt number {n}" for n in itertools.count())
        yield LookUp(
            "Search by a text seen before",
            ["search", "a blue shirt"],
            lambda: photos.search("a blue shirt"),
            page="/parts/search?text=a blue shirt",
        )
        yield LookUp("Search by a new text", python=lambda: photos.search(next(texts)))
        yield LookUp(
            "A new file's concepts", ["recognize", outside], lambda: photos.top_concepts(outside)
        )


def setting_up(shop):
    """The commands that make the shop ready for look-ups, by title."""
    yield "`ingest`", ["ingest", *shop.source("listings"), "--no-index"]
    yield "`train`", ["train"]
    yield "The similarity index", ["extract"]
    yield "`db import` of a sale an image", ["db", "import", shop.folder / "sales.csv"]
    yield "The first `feedback start`", ["feedback", "start", "--like", KEY]


def changes(shop):
    """The commands that are run once each, in this order, by title."""
    folder = shop.folder
    yield "`learn` with nothing new", ["learn", *shop.source("listings")]
    yield "`feedback label`", ["feedback", "label", "--rest", "no"]
    yield "`feedback save`", ["feedback", "save", "taught"]
    yield "`feedback consolidate`", ["feedback", "consolidate"]
    yield "`define --like`", ["define", "defined", "--like", KEY]
    if not shop.shape.dimensions:
        yield "`search` by a new text", ["search", "a red dress"]
        yield "`detect` in a new file", ["detect", data_path(OUTSIDE)]
    yield "`select`, 4 classes", ["select", folder / "examples.csv"]
    yield "`evaluate`, 1 concept", ["evaluate", folder / "truth.csv", "--concept", TYPICAL]
    yield "`labels rename`", ["labels", "rename", "label00020", "renamed"]
    yield "`labels merge`", ["labels", "merge", "label00021", "label00022"]
    yield "`learn` of 100 more images", ["learn", *shop.source("arrivals")]
    yield "`remove` an item", ["remove", "S60"]
    yield "`feedback next` after that", ["feedback", "next"]
    for kind in ("csv", "parquet"):
        yield f"`export` of the matches, {kind}", ["export", folder / f"matches.{kind}"]
    arrivals = ["--collection", "arrivals"]
    yield "`ingest` of a small collection", ["ingest", *shop.source("arrivals"), *arrivals]
    yield "`apply` to it", ["apply", "--from", "default", *arrivals]
    yield "`remove` it", ["remove", "--all", "--yes", *arrivals]


def backups(shop):
    yield "`db backup`", ["db", "backup", shop.folder / "backup"]
    yield "`db restore`", ["db", "restore", shop.folder / "backup", "--replace"]

"""`fill`, and its attributes through a collection's life."""

import numpy as np
import pytest

from cl_service.errors import NotFoundError, UserError
from cl_service.store.attributes import results
from tests import wardrobe
from tests.commands import COMMAND, rows, run
from tests.data import ENCODERS, data_path, read_rows
from tests.jobs.processes import Broker, Process
from tests.shop import write_manifest
from tests.wardrobe import WRONG, colour_of, learn, products


@pytest.fixture
def photos(service, tmp_path):
    learn(service.collection(), tmp_path, products())
    return service.collection()


def items(service, attribute="colour"):
    found = service.sql("SELECT * FROM cl.item_attributes WHERE attribute = %s", [attribute])
    assert len({row.key for row in found}) == len(found)
    return {row.key: row for row in found}


def test_blanks_are_filled_and_a_wrong_value_is_doubted_but_kept(service, photos):
    said = run("fill", "colour").err
    assert "90 of 120 items have a value, and 30 more are filled in" in said
    assert "Expected accuracy 9" in said and "cannot be told" not in said
    found = items(service)
    for row in products():
        item = found[row["sku"]]
        assert item.predicted == colour_of(item.key)
        assert item.value == (row["colour"] or item.predicted)
        assert item.source == ("given" if row["colour"] else "predicted")
        assert (item.given, item.doubt is None) == (row["colour"] or None, not row["colour"])
    assert found[WRONG].doubt > 0.5 > found[WRONG].probability
    [doubted] = rows("attributes", "doubts", "Colour")
    assert (doubted["key"], doubted["given"], doubted["predicted"]) == (WRONG, "Pink", "Black")


def test_a_column_of_chance_is_called_that_even_if_it_is_a_tag(service, tmp_path):
    seasons = np.random.default_rng(0).choice(["Summer", "Late Fall", ""], 120)
    listed = [row | {"season": season} for row, season in zip(products(), seasons, strict=True)]
    learn(service.collection(), tmp_path, listed, tags="season")
    assert "season cannot be told reliably" in run("fill", "season").err


def test_learn_follows_the_source_and_does_nothing_when_nothing_changed(service, photos, tmp_path):
    photos.fill("colour")
    filled_at = service.sql("SELECT filled_at FROM cl.attributes")
    learn(photos, tmp_path, products())
    assert service.sql("SELECT filled_at FROM cl.attributes") == filled_at

    changed = products()
    changed[3]["colour"], changed[1]["colour"], changed[2]["colour"] = "black ", "", "PINK"
    learn(photos, tmp_path, changed)
    found = items(service)
    assert (found[WRONG].value, found[WRONG].predicted) == ("black", "Black")
    assert found[WRONG].doubt < 0.1 and found["p001"].source == "predicted"
    assert photos.attributes()[0].values == 3

    learn(photos, tmp_path, products(130), dimensions=40, change_encoder=True, yes=True)
    assert items(service)["p128"].value == "Pink"


def test_an_answer_outranks_teaches_and_can_be_withdrawn(service, photos, monkeypatch):
    photos.fill("colour")
    monkeypatch.setenv("CL_AUTHOR", "checker")
    run("attributes", "answer", "colour", WRONG, "black")
    answered = items(service)[WRONG]
    assert (answered.value, answered.source, answered.probability) == ("Black", "person", 1)
    assert answered.given == "Pink" and not photos.doubts()
    run("attributes", "answer", "colour", WRONG, "--withdraw")
    assert items(service)[WRONG].value == "Pink"
    history = service.sql("SELECT value, author FROM cl.attribute_answers ORDER BY answer_id")
    assert history == [("Black", "checker"), (None, "checker")]

    with pytest.raises(NotFoundError, match="nothing"):
        photos.answer("colour", {"p001": "Rose", "nothing": "Rose"})
    pink = [row["sku"] for row in products() if row["colour"] and colour_of(row["sku"]) == "Pink"]
    photos.answer("colour", dict.fromkeys(pink, "Rose"))
    photos.remove_attribute("colour")
    assert not items(service)
    photos.fill("colour")
    assert (items(service)["p008"].value, items(service)["p001"].source) == ("Rose", "given")


def test_evaluate_scores_the_predictions_alone(photos, tmp_path):
    photos.fill("colour")
    truth = [{"sku": row["sku"], "Colour": colour_of(row["sku"]).upper()} for row in products()]
    truth[0]["Colour"] = "Red, White"
    file, _ = write_manifest(tmp_path, truth, name="truth")
    *values, overall = rows("evaluate", file, "--column", "colour")
    assert (overall["positives"], overall["accuracy"]) == (30, pytest.approx(29 / 30))
    by_value = {row["value"]: (row["precision"], row["accuracy"]) for row in values}
    assert (by_value["BLACK"], by_value["Red, White"]) == ((0.9, 1), (0, 0))
    assert photos.evaluate(file)[-1].accuracy == overall["accuracy"]
    assert photos.evaluate({WRONG: "Black"}, column="colour")[-1].accuracy == 1


def test_removal_and_restoring_leave_the_tables_consistent(service, photos, tmp_path):
    photos.fill("colour")
    photos.answer("colour", {"p000": "Pink"})
    before = items(service)
    service.backup(tmp_path / "backup")
    photos.remove_images("p000", "p001", yes=True)
    assert set(before) - set(items(service)) == {"p000", "p001"}
    for _ in range(2):
        photos.remove(yes=True)
        for table in ("attributes", "item_values", "attribute_answers"):
            assert not service.sql(f"TABLE cl_store.{table}")
        service.restore(tmp_path / "backup")
        assert items(service) == before


def test_a_failure_leaves_all_the_old_results(service, photos, tmp_path, monkeypatch):
    listed = [row | {"shade": row["colour"]} for row in products()]
    learn(photos, tmp_path, listed)
    photos.fill("colour", "shade")
    before, replace = items(service), results.replace

    def failing(database, result):
        replace(database, result)
        if result.attribute.name == "shade":
            raise UserError("The second is not stored.")

    monkeypatch.setattr(results, "replace", failing)
    with pytest.raises(UserError, match="second"):
        learn(photos, tmp_path, [row | {"colour": "Red", "shade": "Red"} for row in listed])
    assert items(service) == before


def test_an_imported_table_is_found_followed_and_may_go(service, photos, tmp_path):
    table = [{"Code": row["sku"], "Base Colour": row["colour"], "n": 1} for row in products()]
    file, _ = write_manifest(tmp_path, table, name="stock")
    service.import_table(file)
    photos.fill("Base Colour")
    assert items(service, "Base Colour")["p004"].value == "Navy Blue"
    service.sql("UPDATE stock SET base_colour = 'Teal' WHERE code = 'p004'")
    photos.learn()
    assert items(service, "Base Colour")["p004"].given == "Teal"

    service.import_table(file, "copy")
    photos.remove_attribute("base_colour")
    with pytest.raises(UserError, match=r"Several tables.*copy, stock"):
        photos.fill("base_colour")
    photos.fill("base_colour", table="copy")
    service.sql("DROP TABLE copy")
    assert "its table is gone" in run("learn").err
    assert len(items(service, "base_colour")) == 120


def test_what_cannot_be_filled_is_refused_and_leaves_nothing(service, tmp_path):
    photos = service.collection()
    learn(photos, tmp_path, [row | {"serial": f"#{n}"} for n, row in enumerate(products(1100))])
    for arguments, message in [
        (["colour", "color"], "has values in: colour, serial"),
        (["serial"], "more than 1,000 different values"),
        ([], "no attributes yet"),
        (["colour", "serial", "--values", "Teal"], "which column"),
        (["colour", "--output", tmp_path / "manifest.csv"], "exists"),
        (["colour", "--output", tmp_path / "filled.doc"], "cannot be written"),
    ]:
        assert message in run("fill", *arguments, fails=True).err
        assert not photos.attributes()


@pytest.mark.parametrize("stated", [[], ["Black"], ["Black", "it's 100%s"]])
def test_a_column_with_next_to_no_examples(service, tmp_path, stated):
    column = "it's 5%"
    listed = [row | {column: ""} for row in products(6)]
    for row, value in zip(listed, stated, strict=False):
        row[column] = value
    learn(service.collection(), tmp_path, listed)
    assert "too few examples" in run("fill", column, "--values", "Teal,Rust").err
    found = items(service, column)
    assert sorted(row.given for row in found.values() if row.given) == stated
    assert (found["p005"].probability or 0) < 0.8


def test_a_real_value_without_examples_is_found_in_the_pictures(service, tmp_path):
    colours = {row["sku"]: row["colour"] for row in read_rows("catalogue/products.csv")}
    keys = np.array([row["sku"] for row in read_rows("catalogue/listings.csv")])
    kept = np.isin([colours[key] for key in keys], [*wardrobe.COLOURS, "Yellow"])
    listed = [
        {"sku": key, "colour": "" if n % 8 or colours[key] == "Yellow" else colours[key]}
        for n, key in enumerate(keys[kept])
    ]
    vectors = np.load(data_path("catalogue/listings.siglip2.npy"))[kept]
    manifest, embeddings = write_manifest(tmp_path, listed, vectors)
    service.collection().ingest(manifest, embeddings=embeddings, encoder=ENCODERS["siglip2"])
    service.collection().fill("colour", values=["Yellow"])
    yellow = [row.value for key, row in items(service).items() if colours[key] == "Yellow"]
    assert yellow.count("Yellow") > len(yellow) / 2


def test_a_worker_fills(service, photos, monkeypatch):
    with Broker() as broker:
        monkeypatch.setenv("CL_BROKER_URL", broker.url)
        done = photos.fill("colour", detach=True)
        assert done.detached and not items(service)
        worker = Process(*COMMAND, "worker", "--queue", "cpu", "--concurrency", 1)
        try:
            service.wait(done.job_id)
        finally:
            worker.kill()
    assert items(service)["p004"].value == "Navy Blue"


def test_an_answer_follows_a_change_of_key(service, photos, tmp_path):
    photos.fill("colour")
    photos.answer("colour", {WRONG: "Black"})
    learn(photos, tmp_path, [row | {"sku": row["sku"].upper()} for row in products()])
    assert items(service)[WRONG.upper()].source == "person"

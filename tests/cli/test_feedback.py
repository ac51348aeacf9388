"""The `feedback` commands and `define`."""

import subprocess
import sys

from tests.commands import rows, run


def judge(shop, batch, look):
    wanted = [row["key"] for row in batch if look in shop.truth[row["key"]]]
    return run("feedback", "label", *(f"--yes={key}" for key in wanted), "--rest", "no")


def test_a_session_from_start_to_saved_concept(shop):
    example = next(key for key, shown in shop.truth.items() if "floral" in shown)
    judge(shop, rows("feedback", "start", "--like", example), "floral")
    for _ in range(3):
        judge(shop, rows("feedback", "next"), "floral")
    assert "Took back 5 answers" in run("feedback", "undo").err
    assert all("floral" in shop.truth[row["key"]] for row in rows("feedback", "rank"))
    assert "Saved the concept boho" in run("feedback", "save", "boho").err
    assert all("floral" in shop.truth[row["key"]] for row in rows("rank", "boho"))
    [session] = rows("feedback", "list")
    assert (session["concept"], session["rounds"]) == ("boho", 3)

    assert "Learnt from 1 session" in run("feedback", "consolidate").err
    assert rows("similar", example, "--learned") != rows("similar", example)
    run("feedback", "consolidate", "--reset")
    assert rows("similar", example, "--learned") == rows("similar", example)


def test_a_key_means_the_photo_that_was_listed(shop):
    batch = rows("feedback", "start", "--concept", "blue", "-k", 60)
    firsts = dict(shop.service.sql("SELECT key, min(image_id) FROM cl.images GROUP BY key"))
    listed = {row["key"]: row["image_id"] for row in reversed(batch)}
    key = next(key for key, image_id in listed.items() if image_id != firsts[key])
    run("feedback", "label", "--yes", key)
    assert [row.image_id for row in shop.photos.session().judged()] == [listed[key]]


def test_a_spot_check_reports_an_interval(shop):
    assert "95% interval" in judge(shop, rows("feedback", "check", "blue"), "blue").err


def test_define_goes_through_concept_names_without_a_text_side(shop):
    assert "no text side" in run("define", "navy top", "--text", "blue shirt").err
    assert all({"blue", "shirt"} <= shop.truth[row["key"]] for row in rows("rank", "navy top")[:10])
    assert "--replace" in run("define", "navy top", "--like", "0001", fails=True).err
    run("define", "navy top", "--like", "0001", "--replace")
    assert rows("rank", "navy top")[0]["key"] == "0001"


def test_mistakes_name_their_remedy(shop):
    assert "feedback start" in run("feedback", "next", fails=True).err
    run("feedback", "start")
    assert "feedback list" in run("feedback", "next", "--session", 10**20, fails=True).err
    assert "one answer" in run("feedback", "label", "--yes=0001", "--no=0001", fails=True).err
    run("feedback", "discard", 1)
    assert rows("feedback", "list") == []


def test_a_round_loads_neither_torch_nor_scikit_learn(shop):
    script = """if True:
        import sys, cl_service
        session = cl_service.connect().collection().feedback(concept="floral")
        session.label({hit.image_id: False for hit in session.next(5)})
        session.ranking(5)
        print({"torch", "sklearn", "spacy"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"

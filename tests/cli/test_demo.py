import re

import numpy as np

from tests.commands import rows, run
from tests.data import ENCODERS
from tests.shop import write_manifest


def test_the_pictures_reveal_what_the_tags_miss(service):
    outcome = run("demo", "--encoder", ENCODERS["dinov2"])
    assert outcome.out.splitlines()[2].split()[0] == "floral"
    assert "1 finding among" in outcome.err
    averages = re.findall(r"% returned  (.*)", outcome.err)
    assert averages.index("pink") < averages.index("floral")
    untagged = re.search(r"(\d+) products look floral, but have no such tag +(\d+)%", outcome.err)
    assert int(untagged[1]) >= 15
    assert int(untagged[2]) >= int(re.search(r"are neither +(\d+)%", outcome.err)[1]) + 5
    colours = service.sql("SELECT source FROM cl.item_attributes")
    filled = sum(row.source == "predicted" for row in colours)
    assert 60 < filled < 100
    assert f"Filled in {filled} blanks" in outcome.err

    before = service.sql("SELECT image_id, concept, score FROM cl.concept_matches ORDER BY 1, 2")
    assert rows("demo")[0]["concept"] == "floral"
    assert (
        service.sql("SELECT image_id, concept, score FROM cl.concept_matches ORDER BY 1, 2")
        == before
    )


def test_a_users_table_is_left_alone(service):
    service.sql("CREATE TABLE public.demo_sales AS SELECT 'mine' AS origin")
    assert "of your own" in run("demo", fails=True).err
    assert service.sql("SELECT * FROM demo_sales") == [("mine",)]


def test_a_users_collection_is_left_alone(service, tmp_path):
    manifest, embeddings = write_manifest(tmp_path, [{"key": "mine"}], np.ones((1, 8), np.float32))
    service.collection("demo").ingest(manifest, embeddings=embeddings)
    assert "of your own" in run("demo", fails=True).err
    assert service.sql("SELECT key FROM cl.images") == [("mine",)]

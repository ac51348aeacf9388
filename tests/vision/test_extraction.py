import numpy as np
import pytest
from PIL import Image

from cl_service.vision import extraction
from cl_service.vision.decoding import decode
from cl_service.vision.encoder import Encoder, load_encoder
from cl_service.vision.encoder_spec import describe
from cl_service.vision.extraction import extract
from cl_service.vision.files import digest
from tests.data import ENCODERS, data_path


@pytest.fixture
def encoder():
    return load_encoder(describe(ENCODERS["dinov2"]))


def swatch(path, colour):
    Image.new("RGB", (30, 20), colour).save(path, "PNG")
    return str(path)


def test_each_content_is_embedded_once_and_bad_files_fail_alone(encoder, tmp_path):
    colours = ["red", "red", "blue", *["red"] * encoder.batch_size, "green"]
    paths = [swatch(tmp_path / str(n), colour) for n, colour in enumerate(colours)]
    (tmp_path / "text.jpg").write_text("no picture")
    paths += [str(tmp_path / "text.jpg"), str(tmp_path / "absent.jpg")]
    stored, results = {digest((tmp_path / "2").read_bytes())}, []
    for batch in extract(encoder, paths, stored.intersection):
        stored.update(result.digest for result in batch if result.embedding is not None)
        results += batch

    assert [result.index for result in results] == list(range(len(paths)))
    assert [r.index for r in results if r.embedding is not None] == [0, len(colours) - 1]
    *good, undecodable, absent = results
    assert {(result.width, result.height, result.error) for result in good} == {(30, 20, None)}
    assert undecodable.size == 10
    assert "known format" in undecodable.error
    assert absent.digest is None
    assert "No such file" in absent.error


def test_known_files_need_no_model_and_are_read_only_a_little_ahead(encoder, tmp_path):
    reads = []

    def read(path):
        reads.append(path)
        return extraction.read_file(path)

    idle = Encoder(encoder.spec)
    batches = extract(idle, [swatch(tmp_path / "red", "red")] * 100_000, set, read)
    assert all(result.embedding is None for _ in range(3) for result in next(batches))
    batches.close()
    assert len(reads) <= 4 * idle.batch_size + 32
    assert "image_tower" not in vars(idle)


def test_a_vector_that_is_not_finite_fails_its_image(encoder, tmp_path):
    broken = Encoder(encoder.spec)
    broken.image_tower = lambda pixels: encoder.image_tower(pixels) / pixels[:, 0, 0, :1].sign()
    paths = [swatch(tmp_path / colour, colour) for colour in ("red", "blue", "blue")]
    [batch] = extract(broken, paths, lambda digests: ())
    assert [result.error is None for result in batch] == [True, False, False]


def test_reduced_decoding_keeps_the_embedding(encoder):
    path = data_path("image-files/orientation/Landscape_6.jpg")
    [[result]] = extract(encoder, [str(path)], lambda digests: ())
    full = encoder.embed_pictures([decode(path.read_bytes()).image])[0]
    assert np.dot(result.embedding, full) > 0.995

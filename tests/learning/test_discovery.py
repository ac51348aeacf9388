"""The built-in words, and how they compete for pictures."""

import numpy as np

from cl_service.learning.discovery import guess_labels
from cl_service.learning.logits import LogitScale
from cl_service.sources.text.labels import normalise, stem
from cl_service.workflows.discovery.words import built_in

SIGLIP = LogitScale(100, -16)


def test_each_word_is_a_concept_of_its_own():
    words = built_in()
    assert len(set(map(stem, words.names))) == len(words.names)
    assert all(name == normalise(name) and "," not in name for name in words.names)
    assert (words.covers & words.covers.T).sum() == len(words.names)
    covers = words.covers.astype(np.float32)
    assert ((covers @ covers > 0) == words.covers).all()


def labelled(*pictures):
    words = built_in()
    logits = np.array([[picture.get(name, -16) for name in words.names] for picture in pictures])
    _, sure = guess_labels(logits, SIGLIP, words.categories, words.covers)
    return [set(np.array(words.names)[row]) for row in sure]


def test_the_best_word_wins_and_brings_the_broader_ones():
    assert labelled({"moose": 0, "kangaroo": -2}) == [{"moose", "deer", "animal"}]


def test_pictures_that_no_word_fits_get_none():
    assert labelled({"moose": -12}, {"pizza": -13}) == [set(), set()]

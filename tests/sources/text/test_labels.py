import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cl_service.sources.text.labels import normalise, spellings, stem

NUMBERS = [
    *[("shirt", "shirts"), ("t-shirt", "t-shirts"), ("tshirt", "tshirts"), ("dress", "dresses")],
    *[("bus", "buses"), ("leaf", "leaves"), ("knife", "knives"), ("sky", "skies"), ("ski", "skis")],
    *[("cookie", "cookies"), ("woman", "women"), ("child", "children"), ("lens", "lenses")],
    *[("wave", "waves"), ("café", "cafés"), ("kurta", "kurtas"), ("potato", "potatoes")],
    *[("yellow flower", "yellow flowers"), ("flower in field", "flowers in field")],
]


@pytest.mark.parametrize(("one", "many"), NUMBERS)
def test_number_makes_no_new_concept(one, many):
    assert stem(one) == stem(many.title())
    assert spellings(one) & spellings(many) >= {one, many}


@pytest.mark.parametrize(
    "label",
    ["glasses", "shorts", "jeans", "bus", "grass", "paris", "people", "canvas", "los angeles"],
)
def test_words_that_only_look_plural(label):
    assert stem(label) == label


def test_a_concept_does_not_answer_to_another_ones_name():
    assert spellings("glass") == {"glass"}
    assert "shorts" not in spellings("short")
    assert "people" not in spellings("person")


@pytest.mark.parametrize(
    ("text", "label"),
    [
        (" New\u00a0 York\n", "new york"),
        ("CAFE\u0301", "café"),
        ("Straße", "straße"),
        ("ＳＡＬＥ\u200b", "sale"),
        ("Levi’s®", "levi's"),
        ("a\x1fb\0\ud800", "a b"),
    ],
)
def test_normalise(text, label):
    assert normalise(text) == label


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text() | st.from_regex(r"[a-z]{1,6}(s|es|ies|ves|men)( [a-z]{1,5}s)?", fullmatch=True))
def test_labels_have_one_form(text):
    label = normalise(text)
    assert normalise(label) == label == normalise(unicodedata.normalize("NFD", text))
    assert not any(unicodedata.category(character) in ("Cc", "Cs") for character in label)
    assert stem(stem(text)) == stem(text)
    assert {stem(name) for name in spellings(text)} == {stem(text)}


@pytest.mark.parametrize(
    "names",
    [
        "t-shirt, T Shirts, tshirt, t_shirt",
        "flip flops, flip-flop, flipflops",
        "stripe, stripes, striped",
        "striped shirt, stripes shirts",
        "colour, colors",
        "grey watercolours, gray watercolor",
        "men's shoes, mens shoe",
        "trouser, trousers",
        "black & white, white and black, black-and-white",
        "st. louis, st louis",
        "sun glasses, sunglasses",
    ],
)
def test_spellings_of_one_meaning(names):
    assert len(set(map(stem, names.split(", ")))) == 1


@pytest.mark.parametrize(
    "names",
    ["green house, greenhouse", "red glass, red glasses", "2-4, 24", "dress, dressed", "c, c++"],
)
def test_spellings_of_two_meanings(names):
    assert len(set(map(stem, names.split(", ")))) == 2


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.from_regex(
        r"((red|and|black|glasses|men|pant|grey|striped|s|e|2)[-_ .'&]{0,2}){1,5}", fullmatch=True
    )
)
def test_a_stem_is_its_own_stem(text):
    assert stem(stem(text)) == stem(text)

from itertools import product

import pytest

from cl_service.sources.text.captions import CaptionParser, load_parser
from cl_service.sources.text.categories import categorise
from cl_service.sources.text.collocations import find_lexicon
from cl_service.sources.text.lexicon import Lexicon
from tests.data import require

BRANDS = ("Green Valley", "St. Elmo & Sons", "Looms of Lisbon", "Zorvik", "Walkers")
TITLES = [
    f"{brand} {audience} {colour} {kind}"
    for brand, audience, colour, kind in product(
        BRANDS, ("Men", "Women"), ("Sky Blue", "Blue", "Green"), ("Bum Bags", "Scarf", "Clogs")
    )
]
PLACES = ("in the rain", "near a wall", "at night", "by the road", "under a tree")
SENTENCES = [
    sentence.format(place)
    for place in PLACES
    for sentence in (
        "A red pogo stick {}.",
        "A dog runs {}.",
        "Tourists in San Marino {}.",
        "A yellow flower {}.",
        "A girl with a skateboard {}.",
    )
] + ["A boy with a skate board."]


def labels_of(caption, lexicon, parser=None):
    [found] = (parser or CaptionParser(None)).parse([caption], lexicon)
    return {*found.words, *found.phrases}


@pytest.fixture(scope="module")
def shop():
    return find_lexicon(TITLES)


@pytest.fixture(scope="module")
def album():
    return find_lexicon(SENTENCES)


@pytest.fixture(scope="module")
def parser():
    require(load_parser().finds_phrases, "spaCy's English model")
    return load_parser()


@pytest.mark.parametrize("brand", BRANDS)
def test_a_brand_is_one_label_as_it_was_written(shop, brand):
    assert labels_of(f"{brand} Men Blue Scarf", shop) == {brand.lower(), "men", "blue", "scarf"}
    assert categorise(brand.lower(), shop) == "name"


def test_a_piece_counts_only_if_it_also_stands_alone(shop):
    assert labels_of("Zorvik Sky Blue Bum-Bag", shop) == {"zorvik", "sky blue", "blue", "bum-bag"}


def test_a_piece_that_people_judged_stays():
    lexicon = find_lexicon(TITLES, wanted={"lisbon", "green"})
    assert "lisbon" in labels_of("Looms of Lisbon Men Blue Scarf", lexicon)
    assert "green" not in labels_of("Green Valley Men Blue Scarf", lexicon)


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_brands_are_found_in_any_letter_case(shop, case):
    assert find_lexicon(map(case, TITLES)) == shop


def test_a_first_word_is_no_brand_where_titles_have_none():
    looks = ("Rustic", "Engraved", "Striped", "Red")
    titles = [" ".join(t) for t in product(looks, ("Oak", "Steel", "Clay"), ("Bowl", "Mug"))]
    assert "name" not in find_lexicon(titles).roles.values()


def test_sentences_give_compounds_and_names(album):
    assert labels_of("A red pogo stick in San Marino.", album) == {
        "red",
        "pogo stick",
        "san marino",
    }
    assert labels_of("A dog runs on a skate board.", album) == {"dog", "run", "skate board"}
    assert labels_of("A yellow flower.", album) == {"yellow", "flower"}
    found = [categorise(name, album) for name in ("san marino", "run", "pogo stick")]
    assert found == ["name", "action", "thing"]


def test_one_caption_on_many_images_makes_no_compound():
    assert not find_lexicon([f"A pogo stick, number {n}." for n in range(50)]).compounds


def test_phrases_are_made_of_compounds(shop, album, parser):
    found = labels_of("Green Valley Women Sky Blue Bum Bags", shop, parser)
    assert {"sky blue bum bags", "blue bum bags", "women's bum bags"} <= found
    assert "green bum bags" not in found
    [labels] = parser.parse(["A red pogo stick in the rain."], album)
    assert set(labels.phrases) == {"pogo stick", "red pogo stick", "pogo stick in rain"}
    assert ("pogo stick", "stick-pogo:NN") in labels.notations


@pytest.mark.parametrize(
    ("caption", "phrases"),
    [
        ("Black Shoes for Men", {"black shoe", "men's shoe"}),
        ("Men Blue & White T-Shirt", {"men's t-shirt", "blue t-shirt", "white t-shirt"}),
        ("Boys Stripes Tee Red Top", {"striped top", "red top", "boys' top"}),
        ("black shoes for men", {"black shoe", "men's shoe"}),
        ("Pack of 3 Grey Socks", {"grey sock"}),
        ("A dog runs through the grass.", {"dog running", "running through grass"}),
        ("A man is holding a cup.", {"holding cup"}),
        ("A boy is making a cake.", {"making cake"}),
    ],
)
def test_phrases_read_as_english(parser, caption, phrases):
    assert set(parser.parse([caption])[0].phrases) == phrases


@pytest.mark.parametrize(
    ("category", "names"),
    {
        "thing": "tiger, lily, tv, blue shirt, dog in snow, black and white dog, a red car",
        "colour": "grey, sky blue, black and white, mint green",
        "pattern": "stripes, polka dots, floral print",
        "material": "leather, stainless steel",
        "scene": "mountains, tennis court, night",
        "action": "swimming, dog running, tennis",
        "name": "paris, new york, japan",
        "other": "2006, sale, vintage",
    }.items(),
)
def test_categories_without_captions(category, names):
    found = {name: categorise(name, Lexicon()) for name in names.split(", ")}
    assert found == dict.fromkeys(found, category)


def test_unusual_things_and_styles_are_no_names():
    titles = [
        f"Kurta With {trim} In {colour}"
        for trim, colour in product(("Belt", "Lace"), ("Red", "Tan"))
    ]
    titles += [
        f"{brand} Women Bodycon {kind}"
        for brand, kind in product(BRANDS, ("Dress", "Top", "Skirt"))
    ]
    lexicon = find_lexicon(titles)
    assert "name" not in (categorise("kurta", lexicon), categorise("bodycon", lexicon))


def test_a_maker_after_by_is_a_name():
    titles = [
        f"{colour} {kind} by Ada Quist" for colour, kind in product(("Red", "Tan"), ("Mug", "Jug"))
    ]
    assert categorise("ada quist", find_lexicon(titles)) == "name"

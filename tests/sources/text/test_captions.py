import subprocess
import sys

import pytest

from cl_service.sources.text.captions import CaptionParser, load_parser
from cl_service.sources.text.labels import stem
from tests.data import require

FIGURE_4 = [
    ("A yellow flower in my garden.", "yellow flower", "flower-yellow:AMOD"),
    ("This is the view from the tower.", "view from tower", "view-tower:PREP_FROM"),
    ("House boats on the canal.", "house boat", "boats-house:NN"),
    ("White clouds against a blue sky", "clouds against sky", "clouds-sky:PREP_AGAINST"),
    ("A table and chair on the porch.", "table and chair", "table-chair:CONJ_AND"),
    ("We were walking along the beach.", "walking along beach", "walking-beach:PREP_ALONG"),
    ("Wild flowers growing in a field.", "flowers in field", "flowers-field:PREP_IN"),
    ("The old bridge over the lake.", "bridge over lake", "bridge-lake:PREP_OVER"),
    ("Playing in the sand at the beach.", "sand at beach", "sand-beach:PREP_AT"),
    ("Paddling a canoe down the river.", "canoe down river", "canoe-river:PREP_DOWN"),
    ("People waiting for the train.", "waiting for train", "waiting-train:PREP_FOR"),
    ("Tall grass against the sky.", "grass against sky", "grass-sky:PREP_AGAINST"),
]
OTHER_RELATIONS = [
    ("A dog runs through the snow.", "dog running", "running-dog:NSUBJ"),
    ("A group of people sit on a bench.", "people sitting", "sitting-people:NSUBJ"),
    ("A girl is riding a horse.", "riding horse", "riding-horse:DOBJ"),
    ("The car is red.", "red car", "car-red:AMOD"),
    ("A DOG IN FRONT OF THE HOUSE", "dog in front of house", "dog-house:PREP_IN_FRONT_OF"),
]


@pytest.fixture(scope="module")
def parser():
    require(load_parser().finds_phrases, "spaCy's English model")
    return load_parser()


@pytest.mark.parametrize(("caption", "phrase", "notation"), FIGURE_4 + OTHER_RELATIONS)
def test_sentences(parser, caption, phrase, notation):
    [labels] = parser.parse([caption])
    assert phrase in labels.phrases
    assert (phrase, notation) in labels.notations


@pytest.mark.parametrize(
    ("title", "phrases"),
    [
        ("Turtle Check Men Navy Blue Shirt", {"blue shirt", "check shirt"}),
        ("Nike Men As Ad Breakli Navy Blue Shorts", {"blue shorts"}),
        ("United Colors of Benetton Women Black Polo T-Shirts", {"black t-shirt", "polo t-shirt"}),
        ("Slim Fit Jeans - Dark Blue", {"blue jeans", "slim jeans"}),
        ("Black & White Dress With Pockets", {"black dress", "white dress", "dress with pockets"}),
    ],
)
def test_titles(parser, title, phrases):
    assert set(parser.parse([title])[0].phrases) >= phrases


def test_each_line_is_a_caption_of_its_own(parser):
    [both], [one, many] = (
        parser.parse(["Blue Shirt\nA yellow flower"]),
        parser.parse(["A flower in a field", "Flowers in the fields"]),
    )
    assert both.phrases == ["blue shirt", "yellow flower"]
    assert stem(one.phrases[0]) == stem(many.phrases[0])


@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("Two dogs are playing near the buildings", "dog play building"),
        (
            "A man's glasses, shorts and jeans on top of a red top",
            "man glasses shorts jeans red top",
        ),
        (
            "<p>Soft <b>cot</b>ton&nbsp;T-Shirts 😍❤️</p><style>p {x: y}</style>",
            "soft cotton t-shirt",
        ),
        ("&lt;b&gt;#Sunset&lt;/b&gt; by @someone https://example.org/a 100%", "sunset"),
        ("Красный цветок", "красный цветок"),
        ("लाल फूल", "लाल फूल"),
        ("红色的花朵", "红色 花朵"),
        ("", ""),
    ],
)
def test_words_need_no_model(caption, words):
    assert CaptionParser(None).parse([caption]) == [(words.split(), [], [])]


def test_a_missing_model_leaves_the_words(monkeypatch):
    monkeypatch.setenv("CL_PARSER_MODEL", "/nowhere")
    parser = load_parser.__wrapped__()
    assert not parser.finds_phrases
    assert parser.parse(["A yellow flower"])[0].words == ["yellow", "flower"]


SCRIPT = """
from cl_service.sources.text import captions

print("started", flush=True)
captions._CHARACTERS_PER_PROCESS = 1
texts = ["A yellow flower", "Blue Shirt", "A dog runs.", "A yellow flower"]
parser = captions.load_parser()
print(parser.parse(texts, processes=2) == parser.parse(texts))
"""


def test_processes_agree_and_need_no_main_guard(parser, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert output.split() == ["started", "True"]

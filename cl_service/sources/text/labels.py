"""How labels are written, and which of them are the same concept."""

import re
import unicodedata
from functools import lru_cache

from cl_service.sources.text.english import ADJECTIVES_OF_NOUNS, AMERICAN, COLOURS

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# The joiners U+200C and U+200D are not among them: Persian and Indic spelling needs those.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff™®©]")
_WORD = re.compile(r"[^\W\d_]+(?![\w'])")
# Between two digits a hyphen or a space matters: `2-4` is not `24`.
_JOINER = re.compile(
    r"(?<=[^\W\d_])([-_‐‑. ]+(?=[^\W_])|[. ]+$)|(?<=\d)[-_‐‑ ]+(?=[^\W\d_])",
)
_GAP = re.compile("(?<=[a-z]) (?=[a-z])")
_POSSESSIVE = re.compile(r"(?<=[^\W\d_])('s)+(?![\w'])|(?<=s)'(?![\w'])")
_BRITISH = re.compile("|".join(AMERICAN))
_NOUNS_OF_ADJECTIVES = {adjective: noun for noun, adjective in ADJECTIVES_OF_NOUNS.items()}

# Plurals that name something else than several of their singular, and names that look plural.
_OWN_MEANING = frozenset(
    """
    glasses sunglasses eyeglasses spectacles goggles binoculars shorts jeans pants trousers tights
    briefs boxers slacks leggings overalls dungarees pajamas pyjamas chinos capris clothes scissors
    pliers tongs woods goods customs blues fries greens remains news
    alps wales angeles vegas adidas los las les des
    """.split()  # noqa: SIM905
)
# Singulars that mean the same as their plural among those.
_PAIRS = frozenset("binocular goggle jean legging pajama pant sunglass trouser".split())  # noqa: SIM905
# The dictionary gives one lemma per form, and for these it is a verb's or a rare noun's.
_SINGULARS = {
    **{plural: plural[:-3] + "f" for plural in ("calves", "halves", "leaves", "shelves")},
    **{plural: plural[:-2] for plural in ("crosses", "fixes", "lenses", "masses", "mixes")},
    **{plural: plural[:-1] for plural in ("khakis", "mules", "poles", "sales", "veggies")},
    **{"lives": "life", "skies": "sky", "mens": "man", "womens": "woman"},
}
_PLURAL_ENDINGS = (
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ves", "f"),
    ("ves", "fe"),
    ("men", "man"),
    ("children", "child"),
    ("feet", "foot"),
    ("teeth", "tooth"),
    ("geese", "goose"),
    ("mice", "mouse"),
    ("oxen", "ox"),
    ("cacti", "cactus"),
    ("fungi", "fungus"),
)
_LINKS = re.compile(r" (?:of|in|on|at|with|for|from|over|under|near|by|against|along) ")


def normalise(text: str) -> str:
    """The label in lower case and one Unicode form, with single spaces and nothing invisible."""
    text = _INVISIBLE.sub("", _CONTROLS.sub(" ", text))
    # Twice, since lowering can undo composition, and compatibility forms can hide capitals.
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).lower())
    return " ".join(text.replace("’", "'").split())


@lru_cache(maxsize=200_000)
def stem(label: str) -> str:
    """The identity of a concept, which is equal for all spellings of a label. Not for display.

    Case, number, hyphens, spaces, underscores, dots, `'s` and British spelling make no
    difference. `striped` is `stripe`, and `white and black` is `black and white`.
    """
    words = stem_words(label)
    if words[1:2] == ["and"] and COLOURS.issuperset(words[:3:2]):
        words[:3:2] = sorted(words[:3:2])
    joined = _GAP.sub("", " ".join(words))
    # A green house is no greenhouse, and `red glasses` must not end up as `red glass`.
    if len(words) > 1 and (
        (words[0] in COLOURS and _is_word(joined)) or stem_words(joined) != joined.split()
    ):
        joined = " ".join(words)
    # Stems are stored and passed through here again, so a stem must be its own stem.
    return joined if joined == label else stem(joined)


def stem_words(label: str) -> list[str]:
    """The label's words, each in the one form that stands for all its spellings."""
    text = _POSSESSIVE.sub("", _JOINER.sub(" ", normalise(label))).replace(" & ", " and ")
    return _WORD.sub(lambda word: _root(word[0]), text).split()


def spellings(label: str) -> set[str]:
    """The label in either number, British or American, and unhyphenated. All have its stem."""
    written = normalise(label)
    forms = {written, re.sub("[-_]", " ", written).strip()}
    forms |= {_WORD.sub(lambda word: singular(word[0]), form) for form in forms}
    forms |= {plural for form in forms for plural in _plurals(form)}
    for one, other in (*AMERICAN.items(), *ADJECTIVES_OF_NOUNS.items()):
        if one in written or other in written:
            forms |= {form.replace(a, b) for form in forms for a, b in ((one, other), (other, one))}
    return {form for form in forms if stem(form) == stem(written)}


def _plurals(label: str) -> set[str]:
    import inflection

    link = _LINKS.search(label)
    head, rest = (label[: link.start()], label[link.start() :]) if link else (label, "")
    if not re.search("[a-zé]$", head) or head.split()[-1] in _OWN_MEANING:
        return set()
    plurals = {
        head.removesuffix(one) + many
        for many, one in _PLURAL_ENDINGS
        if head.endswith(one) and many != "s" and _is_word(head.removesuffix(one) + many)
    } or {head + "s"}
    return {plural + rest for plural in (*plurals, inflection.pluralize(head))}


@lru_cache(maxsize=100_000)
def _root(word: str) -> str:
    word = _BRITISH.sub(lambda found: AMERICAN[found[0]], singular(word))
    if word in _PAIRS:
        return word + "s"
    return _NOUNS_OF_ADJECTIVES.get(word, word)


@lru_cache(maxsize=100_000)
def singular(word: str) -> str:
    """The singular of a lower-case English noun; any other word as it is."""
    if len(word) < 3 or word in _OWN_MEANING or word.endswith("ss"):
        return word
    if word in _SINGULARS:
        return _SINGULARS[word]
    candidates = [
        word.removesuffix(many) + one for many, one in _PLURAL_ENDINGS if word.endswith(many)
    ]
    if not candidates:
        return word

    import inflection
    import simplemma

    if simplemma.is_known(word, "en"):
        # Suffix rules alone would give `pari`, `canva` and `cooky`.
        lemma = simplemma.lemmatize(word, "en").lower()
        return singular(lemma) if lemma in candidates else word
    if len(word) < 5 or word.endswith(("us", "is")) or not word.endswith("s"):
        return word
    return singular(
        inflection.singularize(word)
        if word.endswith(("ches", "shes", "sses", "xes"))
        else word[:-1]
    )


def _is_word(label: str) -> bool:
    import simplemma

    return simplemma.is_known(label.split()[-1], "en")

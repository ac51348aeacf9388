"""How labels are written, and which of them are the same concept."""

import re
import unicodedata
from functools import lru_cache

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# The joiners U+200C and U+200D are not among them: Persian and Indic spelling needs those.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff™®©]")
_WORD = re.compile(r"[^\W\d_]+(?![\w'])")

# Plurals that name something else than several of their singular, and names that look plural.
_OWN_MEANING = frozenset(
    """
    glasses sunglasses eyeglasses spectacles goggles binoculars shorts jeans pants trousers tights
    briefs boxers slacks leggings overalls dungarees pajamas pyjamas chinos capris clothes scissors
    pliers tongs woods goods customs blues fries greens remains news
    alps wales angeles vegas adidas los las les des
    """.split()  # noqa: SIM905
)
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


def stem(label: str) -> str:
    """The identity of a concept: equal for labels that differ only in case or English number."""
    return _WORD.sub(lambda word: singular(word[0]), normalise(label))


def spellings(label: str) -> set[str]:
    """The label as it is, in the singular and in the plural. All have the same stem."""
    import inflection

    root = stem(label)
    link = _LINKS.search(root)
    head, rest = (root[: link.start()], root[link.start() :]) if link else (root, "")
    plurals = set()
    if re.search("[a-zé]$", head) and head.split()[-1] not in _OWN_MEANING:
        plurals = {
            head.removesuffix(one) + many + rest
            for many, one in _PLURAL_ENDINGS
            if head.endswith(one) and many != "s" and _is_word(head.removesuffix(one) + many)
        } or {head + "s" + rest}
        plurals.add(inflection.pluralize(head) + rest)
    return {name for name in (normalise(label), root, *plurals) if stem(name) == root}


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

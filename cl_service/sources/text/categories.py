"""What sort of concept a name stands for."""

from itertools import takewhile

from cl_service.sources.text import english
from cl_service.sources.text.labels import normalise, stem
from cl_service.sources.text.lexicon import Lexicon
from cl_service.sources.text.words import (
    base_form,
    is_adjective,
    is_common_word,
    is_known_name,
    lemma,
)

_LISTED = {
    stem(word): category
    for category, words in {
        "action": english.SPORTS,
        "scene": english.SCENES,
        "material": english.MATERIALS,
        "pattern": english.PATTERNS,
        "colour": english.COLOURS,
    }.items()
    for word in words
}
_AUDIENCES = frozenset(map(stem, english.AUDIENCES))
_QUALITIES = frozenset(map(stem, english.QUALITIES))


def categorise(name: str, lexicon: Lexicon, label: str | None = None) -> str:
    """A name's category, by everyday English and by how the collection's captions use its words.

    `label` is what the captions call it, if a person has renamed it.
    """
    key, words = stem(name), normalise(name).replace("_", " ").split()
    role = lexicon.roles.get(key) or lexicon.roles.get(stem(label or name))
    if role == "name":
        return "name"
    if key in _LISTED and (role, _LISTED[key]) != ("verb", "scene"):
        return _LISTED[key]
    if key in _QUALITIES or not any(map(str.isalpha, key)):
        return "other"
    if len(words) == 1:
        return _of_word(words[0], role)

    # What follows a preposition only says where or with what: `dog in snow` is a dog.
    first, *others = words[1:] if words[0] in ("a", "an", "the") else words
    last = [first, *takewhile(lambda word: word not in english.PREPOSITIONS, others)][-1]
    starts_with_verb = _is_verb(first) and lexicon.roles.get(lemma(first)) == "verb"
    if _is_verb(last) or (starts_with_verb and role != "noun"):
        return "action"
    if _QUALITIES.issuperset(stem(word) for word in words if word != "and"):
        return "other"
    if stem(last) in _LISTED and (role, _LISTED[stem(last)]) != ("modifier", "scene"):
        return _LISTED[stem(last)]
    if last in english.COLOURED_THINGS and first in english.SHADES:
        return "colour"
    if is_known_name(last):
        return "name"
    return "other" if role == "modifier" or last in english.SUFFIXES else "thing"


def is_unknown(name: str) -> bool:
    """Whether a name has a word that English lacks, so that it may be a brand or a place."""
    words = normalise(name).split()
    return any(w.isascii() and w.isalpha() and len(w) > 3 and not is_common_word(w) for w in words)


def _of_word(word: str, role: str | None) -> str:
    if stem(word) in _AUDIENCES and role == "modifier":
        return "other"
    if word in english.COLOURED_THINGS and role == "modifier":
        return "colour"
    if role == "verb" or (role is None and _is_verb(word)):
        return "action"
    if is_known_name(word):
        return "name"
    is_participle = word.endswith("ed") and base_form(word) != word
    if is_participle or (role in ("modifier", "piece") and is_adjective(word)):
        return "other"
    return "thing"


def _is_verb(word: str) -> bool:
    return word.endswith("ing") and lemma(word) != word

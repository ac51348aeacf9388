"""From a caption to clean lines, and from those to words. No model is needed."""

import html
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

import regex
import simplemma
from simplemma.strategies import DefaultDictionaryFactory

from cl_service.sources import limits
from cl_service.sources.text.english import (
    ADJECTIVES_OF_NOUNS,
    COLOURS,
    MATERIALS,
    PATTERNS,
    PREPOSITIONS,
    PROPER_NAMES,
    QUALITIES,
    SUFFIXES,
)
from cl_service.sources.text.labels import normalise, singular, stem

# They look like verb forms, but in a caption they are mostly things or describe one.
_OWN_LEMMAS = frozenset(
    """
    awning bedding building carving ceiling clearing clothing crossing dining drawing dressing
    earring evening fencing frosting housing icing landing lighting lining living meeting morning
    opening painting parking railing seating shelving siding stocking topping wedding
    dressed panting parked tired
    """.split()  # noqa: SIM905
) | set(ADJECTIVES_OF_NOUNS.values())
# Other irregular forms, such as `rose`, `ground` and `saw`, are things too.
_IRREGULAR_VERBS = frozenset(
    """
    ate built caught drank drawn drew driven drove dug eaten fell flew flown held hung laid ran
    ridden rode sang sat slept stood swam swung taken threw thrown took wore worn written
    """.split()  # noqa: SIM905
)
# For these the dictionary prefers an obsolete spelling or a rare verb, one letter longer.
_MISSPELT_VERBS = frozenset(
    """
    cancell crafte develope drenche fixe growe guarde labell mixe modell playe signall singe
    smoothe springe swinge thanke thinke travell unfolde winge
    """.split()  # noqa: SIM905
)
# And these it knows only as nouns.
_VERBS = {
    **{verb + "ing": verb for verb in ("burn", "cast", "catch", "feed", "fish", "follow")},
    **{verb + "ing": verb for verb in ("gather", "hang")},
    **{verb[:-1] + "ing": verb for verb in ("scale", "serve", "smoke", "wrestle", "write")},
    **{verb + "ting": verb for verb in ("cut", "set", "sit")},
}

_DESCRIPTIONS = frozenset(map(stem, COLOURS | PATTERNS | MATERIALS | QUALITIES))

_HIDDEN = regex.compile(r"<(script|style)\b.*?(</\1\s*>|$)|<!--.*?(-->|$)", regex.I | regex.S)
_BLOCK_TAG = regex.compile(r"</?(p|br|div|li|ul|ol|tr|td|th|h\d|table)\b[^<>]*>", regex.I)
_TAG = regex.compile(r"</?[a-z!][^<>]*>", regex.I)
_NOT_PROSE = regex.compile(
    r"(https?://|www\.)\S+|(?<!\S)\S*@\w\S*|\x1b\[[\d;]*[a-z]"
    r"|[\p{So}\p{Sk}\p{Cc}\p{Me}\ufe0e\ufe0f\ufeff\u200b#*_]",
    regex.I,
)
_PLACES = regex.compile(r"\b(in (the )?front|on (the )?top|in (the )?back) of\b", regex.I)
_WORD = regex.compile(
    r"(?V1)(\p{Latin}\.){2,}|(?<han>[\p{Han}--[的了和在是]]+)|[\p{Katakana}ー]{2,}"
    r"|(?<part>[\p{L}\p{M}\p{N}\u200c--[\p{Han}\p{Hiragana}\p{Katakana}ー]]+)([-'](?&part))*"
    r"|[^\s']"
)
_CLITIC = regex.compile(r"'(s|re|ve|ll|d|m)$|^.*n't$|^[ldj]'")


class Word(NamedTuple):
    """A word or a punctuation mark of a line."""

    text: str
    """In lower case."""
    bare: str
    """Without `'s` and the like."""
    stem: str
    capital: bool
    start: int
    end: int


def clean_lines(caption: str) -> list[str]:
    """The caption's lines without markup, links or emoji, in their own letter case."""
    # Twice, since shops export HTML that is itself escaped.
    text = _HIDDEN.sub(" ", html.unescape(caption))
    text = html.unescape(_TAG.sub("", _BLOCK_TAG.sub("\n", text)))
    lines = (
        unicodedata.normalize("NFKC", _NOT_PROSE.sub(" ", line)).replace("’", "'").split()
        for line in text[: limits.PARSED_CHARACTERS].splitlines()
    )
    return [" ".join(line) for line in lines if line]


def split_words(line: str) -> list[Word]:
    """A line's words and punctuation marks, in order."""
    words = []
    for match in _WORD.finditer(line):
        start, written = match.start(), match[0]
        if match["han"]:
            # Chinese has no spaces, and most of its words are two characters long.
            pieces = [(n, written[n : n + 2]) for n in range(max(len(written) - 1, 1))]
        elif "-" in written and not _is_one_word(written.lower()):
            pieces = [(part.start(), part[0]) for part in regex.finditer("[^-]+|^-$", written)]
        else:
            pieces = [(0, written)]
        words += [Word(*_forms(piece), start + n, start + n + len(piece)) for n, piece in pieces]
    return words


def without_places(line: str) -> str:
    """The line with `in front of` and the like blanked out, since they name no front."""
    return str(_PLACES.sub(lambda place: "," * len(place[0]), line))


@lru_cache(maxsize=100_000)
def is_content(word: str) -> bool:
    """Whether a normalised word can name something."""
    return (
        word not in _stop_words()
        and not word.endswith(".")
        and not regex.fullmatch(r"\p{Hiragana}|[的了和在是]|\p{Katakana}", word)
        and 1 < len(word.encode()) <= limits.LABEL_BYTES // 3
        and word[0].isalnum()
        and sum(map(str.isalpha, word)) > sum(map(str.isdigit, word)) - (len(word) == 2)
    )


def is_description(word: str) -> bool:
    """Whether a word is a colour, a pattern, a material or a quality such as `small`."""
    return stem(word) in _DESCRIPTIONS


@lru_cache(maxsize=100_000)
def is_common_word(word: str) -> bool:
    """Whether the dictionary has a lower-case word as an ordinary one, and not as a name."""
    return is_description(word) or (simplemma.is_known(word, "en") and not is_known_name(word))


def is_adjective(word: str) -> bool:
    """Roughly: nouns have a plural, and adjectives a form in -ly or -ness."""
    return not simplemma.is_known(word + "s", "en") or any(
        simplemma.is_known(word + ending, "en") for ending in ("ly", "ally", "ness")
    )


def is_known_name(word: str) -> bool:
    """Whether a lower-case word is a name, such as `paris`, and no ordinary word as well."""
    entries = _dictionary()
    return word in PROPER_NAMES or (word not in entries and word.capitalize() in entries)


@lru_cache(maxsize=100_000)
def lemma(word: str) -> str:
    """A noun's singular or a verb's base form. Context is ignored, so a word has one lemma."""
    noun = singular(word)
    is_verb = word in _IRREGULAR_VERBS or (word.endswith(("ing", "ed")) and word.isalpha())
    return base_form(word) if is_verb and word not in _OWN_LEMMAS else noun


def base_form(verb: str) -> str:
    found = _VERBS.get(verb) or simplemma.lemmatize(verb, "en")
    if found in _MISSPELT_VERBS:
        return found[:-1]
    return found if found.isalpha() and found.islower() else verb


def is_english(line: str) -> bool:
    """Leniently, since product titles are full of brands and codes."""
    words = [word for word in regex.findall(r"[\w-]+", line.lower()) if len(word) > 2]
    return sum(word.isascii() and simplemma.is_known(word, "en") for word in words) > len(words) / 3


@cache
def _dictionary() -> Mapping[str, str]:
    return DefaultDictionaryFactory().get_dictionary("en")


@cache
def _stop_words() -> set[str]:
    from spacy.lang.en.stop_words import STOP_WORDS  # Importing spaCy takes a second.

    can_be_seen = {"top", "bottom", "back", "front", "side", "empty", "full"}
    return (STOP_WORDS - can_be_seen) | {"like", "whilst", "away", *PREPOSITIONS, *SUFFIXES}


def _is_one_word(hyphenated: str) -> bool:
    """`t-shirt` is one word, and `snow-covered` two."""
    word = _CLITIC.sub("", hyphenated)
    first, last = word.partition("-")[0], word.rpartition("-")[2]
    return len(first) == 1 or last in SUFFIXES or (len(word) > 1 and simplemma.is_known(word, "en"))


@lru_cache(maxsize=100_000)
def _forms(written: str) -> tuple[str, str, str, bool]:
    text = normalise(written)
    bare = _CLITIC.sub("", text)
    return text, bare, {"&": "and"}.get(text) or stem(bare), written[0].isupper()

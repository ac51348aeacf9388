"""From a caption to clean lines, and from those to words. No model is needed."""

import html
import unicodedata
from functools import lru_cache

import regex
import simplemma
from spacy.lang.en.stop_words import STOP_WORDS as _SPACY_STOP_WORDS

from cl_service.sources import limits
from cl_service.sources.text.labels import normalise, singular

# spaCy's list has words for things that can be seen.
STOP_WORDS = (_SPACY_STOP_WORDS | {"near", "inside", "atop", "beneath", "underneath", "like"}) - {
    *("top", "bottom", "back", "front", "side", "empty", "full")
}
# They look like verb forms, but in a caption they are mostly things.
_OWN_LEMMAS = frozenset(
    """
    awning bedding building carving ceiling clearing clothing crossing dining drawing dressing
    earring evening fencing frosting housing icing landing lighting lining living meeting morning
    opening painting parking railing seating shelving siding stocking topping wedding
    """.split()  # noqa: SIM905
)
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
    **{verb + "ing": verb for verb in ("burn", "cast", "feed", "fish", "follow", "gather", "hang")},
    **{verb[:-1] + "ing": verb for verb in ("scale", "serve", "smoke", "wrestle", "write")},
    **{verb + "ting": verb for verb in ("cut", "set", "sit")},
}

_HIDDEN = regex.compile(r"<(script|style)\b.*?(</\1\s*>|$)|<!--.*?(-->|$)", regex.I | regex.S)
_BLOCK_TAG = regex.compile(r"</?(p|br|div|li|ul|ol|tr|td|th|h\d|table)\b[^<>]*>", regex.I)
_TAG = regex.compile(r"</?[a-z!][^<>]*>", regex.I)
_NOT_PROSE = regex.compile(
    r"(https?://|www\.)\S+|(?<!\S)\S*@\w\S*|\x1b\[[\d;]*[a-z]"
    r"|[\p{So}\p{Sk}\p{Cc}\p{Me}\ufe0e\ufe0f\ufeff\u200b#*_]",
    regex.I,
)
_PLACES = regex.compile(r"\b(in (the )?front|on (the )?top|in (the )?back) of\b")
_WORD = regex.compile(
    r"(?V1)(?<han>[\p{Han}--[的了和在是]]+)|[\p{Katakana}ー]{2,}"
    r"|(?<part>[\p{L}\p{M}\p{N}\u200c--[\p{Han}\p{Hiragana}\p{Katakana}ー]]+)([-'](?&part))*"
)
_CLITIC = regex.compile(r"'(s|re|ve|ll|d|m)$|^.*n't$|^[ldj]'")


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


def find_words(line: str) -> list[str]:
    words: list[str] = []
    for match in _WORD.finditer(_PLACES.sub(" ", normalise(line))):
        if han := match["han"]:
            # Chinese has no spaces, and most of its words are two characters long.
            words += [han[start : start + 2] for start in range(max(len(han) - 1, 1))]
        else:
            words += _lemmas(match[0])
    return words


def is_content(word: str) -> bool:
    """Whether a normalised word can name something."""
    return (
        word not in STOP_WORDS
        and 1 < len(word.encode()) <= limits.LABEL_BYTES // 3
        and word[0].isalnum()
        and sum(map(str.isalpha, word)) > sum(map(str.isdigit, word)) - (len(word) == 2)
    )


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
    words = [match[0] for match in _WORD.finditer(line.lower()) if len(match[0]) > 2]
    return sum(word.isascii() and simplemma.is_known(word, "en") for word in words) > len(words) / 3


@lru_cache(maxsize=100_000)
def _lemmas(written: str) -> tuple[str, ...]:
    word = _CLITIC.sub("", written)
    parts = word.split("-")
    # `t-shirt` is one word, and `snow-covered` two.
    whole = len(parts[0]) == 1 or (len(parts) > 1 and simplemma.is_known(word, "en"))
    words = [word] if whole else parts
    return tuple(lemma(part) for part in words if is_content(part) and is_content(lemma(part)))

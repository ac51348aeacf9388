"""Phrases of product titles: heaps of nouns, which a parser of sentences misreads."""

from collections.abc import Iterator
from itertools import groupby

from spacy.tokens import Doc, Token

from cl_service.sources.text.phrases import Phrase, acting, linked, modified
from cl_service.sources.text.words import is_content, lemma

_COLOURS = frozenset(
    """
    beige black blue bronze brown burgundy dark gold golden gray green grey khaki magenta maroon
    multicolor multicolour navy orange pink purple red silver tan teal turquoise white yellow
    """.split()  # noqa: SIM905
)
_SENTENCE_WORDS = frozenset(("a", "an", "the", "is", "are", "my", "our", "his", "her", "their"))
_LINKS = frozenset(("and", "with", "in", "on", "at", "of", "for", "over", "under", "by", "from"))
_NEAR = 3
"""So many words before the noun describe it. Those further off are the brand and the model."""


def is_capitalised(line: str) -> bool:
    """Whether a line is in Title Case or in capitals, which make every word look like a name."""
    words = [word for word in line.split() if word[0].isalpha() and word not in _LINKS]
    capitals = sum(word[0].isupper() for word in words)
    return capitals > 1 and capitals >= len(words) / 2 and words[-1][0].isupper()


def is_title(line: str) -> bool:
    # A capital A in the middle is a model's name, as in `Fil A Fil`.
    first, *rest = line.lower().split()
    return is_capitalised(line) and _SENTENCE_WORDS.isdisjoint({first} | (set(rest) - {"a"}))


def title_phrases(title: Doc) -> Iterator[Phrase]:
    """Each run of words between marks and prepositions names one thing, by its last word."""
    previous, link, colours = "", "", list[str]()
    for is_break, group in groupby(title, lambda token: token.is_punct or token.lower_ in _LINKS):
        run = list(group)
        if is_break:
            link = "and" if run[-1].text == "&" else run[-1].lower_
            continue
        run = [token for token in run if is_content(token.lower_) and token.text.isascii()]
        # `Shirt Blue`, `Shirt - Blue` and `Shirt in Blue` are blue shirts too.
        colours += [token.lower_ for token in run if token.lower_ in _COLOURS]
        run = [token for token in run if token.lower_ not in _COLOURS]
        noun = run[-1].lower_ if run else previous
        if not noun:
            continue  # `Black & White Dress`: the colours wait for their noun.
        if len(run) > 1 and run[-1].tag_ == "VBG" and lemma(noun) != noun:
            verb, noun = run.pop().lower_, run[-1].lower_
            yield acting(noun, verb)
        yield from (modified(noun, colour, "AMOD") for colour in colours)
        yield from (_described(noun, word) for word in run[-1 - _NEAR : -1])
        if link in _LINKS and 0 < len(run) <= _NEAR:
            yield linked(previous, link, noun)
        previous, colours = noun, []


def _described(noun: str, word: Token) -> Phrase:
    return modified(noun, word.lower_, "AMOD" if word.pos_ in ("ADJ", "VERB") else "NN")

"""Phrases of product titles: heaps of nouns, which a parser of sentences misreads."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from cl_service.sources.text.english import (
    ADJECTIVES_OF_NOUNS,
    AUDIENCES,
    COLOURS,
    PREPOSITIONS,
    SHADES,
)
from cl_service.sources.text.labels import stem
from cl_service.sources.text.lexicon import Lexicon, Unit
from cl_service.sources.text.phrases import COLLECTIVES, Phrase, acting, linked, modified
from cl_service.sources.text.words import is_content, is_description, lemma

_SENTENCE_WORDS = frozenset(("a", "an", "the", "is", "are", "my", "our", "his", "her", "their"))
_LINKS = frozenset(("and", "with", "in", "on", "at", "of", "for", "over", "under", "by", "from"))
_POSSESSIVES = {stem(word): possessive for word, possessive in AUDIENCES.items()}
_BEFORE_A_COLOUR = SHADES | COLOURS | {"and", "&"}
_PROSE_WORDS = (PREPOSITIONS - {"of", "for", "off"}) | {
    *("two", "three", "four", "five", "six", "some", "several", "many", "group", "wear")
}
_NEAR = 3
"""So many words before the noun describe it. Those further off name the model."""


def is_capitalised(line: str) -> bool:
    """Whether a line is in Title Case or in capitals, which make every word look like a name."""
    words = [word for word in line.split() if word[0].isalpha() and word not in _LINKS]
    capitals = sum(word[0].isupper() for word in words)
    return capitals > 1 and capitals >= len(words) / 2 and words[-1][0].isupper()


def is_title(line: str) -> bool:
    # A capital A in the middle is a model's name, as in `Fil A Fil`.
    first, *rest = line.lower().split()
    if not _SENTENCE_WORDS.isdisjoint({first} | (set(rest) - {"a"})):
        return False
    return is_capitalised(line) or _is_heap_of_nouns([first, *rest])


def _is_heap_of_nouns(words: list[str]) -> bool:
    """Whether words are like `zorvik men blue shirt`, and unlike `two men wear blue shirts`."""
    is_prose = words[-1].endswith(".") or any(
        word in _PROSE_WORDS or (word.endswith("ing") and words[place - 1] in AUDIENCES)
        for place, word in enumerate(words)
    )
    return not (is_prose or COLOURS.isdisjoint(words) or AUDIENCES.keys().isdisjoint(words))


def title_phrases(
    units: Sequence[Unit], lexicon: Lexicon, tags: Mapping[str, str]
) -> Iterator[Phrase]:
    """Each part of a title names one thing, by its last word. `tags` are words' parts of speech."""
    previous: Unit | None = None
    waiting: list[Unit] = []
    for link, part in title_parts(units, lexicon):
        # `Shirt Blue`, `Shirt - Blue` and `Shirt in Blue` are blue shirts too.
        waiting += [unit for unit in part if _goes_anywhere(unit)]
        rest = things_of(part)
        noun = rest.pop() if rest else previous
        if noun is None or noun.stem in COLLECTIVES:  # A `Pack of 3 Red Socks` is socks.
            continue
        if rest and tags.get(noun.text) == "VBG" and lemma(noun.text) != noun.text:
            verb, noun = noun, rest.pop()
            yield acting(noun.text, verb.text)
        modifiers = list(waiting)
        for unit in rest[-_NEAR:]:
            after = part[part.index(unit) + 1 :]
            if is_description(unit.words[0].bare) or unit.text.endswith("ed"):
                modifiers.append(unit)
            elif after[0].stem == "and" and after[1:2] == [noun]:
                yield linked(unit.text, "and", noun.text)
            # Other words describe only the next: `Tee Black T-Shirt` is no tee t-shirt.
            elif after[0] is noun:
                modifiers.append(unit)
        for unit in modifiers:
            is_noun = tags.get(unit.text, "NN").startswith("NN") and not _goes_anywhere(unit)
            # A navy blue polo shirt is a blue shirt too.
            colours = lexicon.free_words(unit) if is_colour(unit) else []
            heads = [word for word in lexicon.free_words(noun) if word is noun.words[-1]]
            for head in (noun.text, *(word.text for word in heads)):
                for word in (unit.text, *(colour.text for colour in colours)):
                    yield modified(
                        head, _POSSESSIVES.get(stem(word), word), "NN" if is_noun else "AMOD"
                    )
        if previous and link in _LINKS and noun is not previous and len(rest) < _NEAR:
            yield linked(previous.text, link, noun.text)
        previous, waiting = noun, []


def title_parts(units: Sequence[Unit], lexicon: Lexicon) -> Iterator[tuple[str, list[Unit]]]:
    """The runs between marks and prepositions, without names, and what stands before each."""
    link = ""
    for is_break, group in groupby(units, _is_break):
        run = list(group)
        if is_break:
            link = run[-1].text
        else:
            yield link, [unit for unit in run if not lexicon.is_name(unit)]


def things_of(part: Sequence[Unit]) -> list[Unit]:
    """The units that might name the thing. The last one does."""
    return [
        unit
        for unit in part
        if is_content(unit.text)
        and unit.text.isascii()
        and not any(map(str.isdigit, unit.text))
        and not _goes_anywhere(unit)
    ]


def is_colour(unit: Unit) -> bool:
    """Whether a unit is like `blue`, `navy blue` or `black and white`."""
    *others, last = unit.text.replace("-", " ").split() or [""]
    return last in COLOURS and _BEFORE_A_COLOUR.issuperset(others)


def _goes_anywhere(unit: Unit) -> bool:
    """Whether a word describes the thing wherever it stands, and is never the thing itself."""
    return is_colour(unit) or unit.text in AUDIENCES or unit.text in ADJECTIVES_OF_NOUNS.values()


def _is_break(unit: Unit) -> bool:
    return unit.stem != "and" and (unit.text in _LINKS or not unit.text[:1].isalnum())

"""Finding, in a collection's own captions, the words that belong together and how each is used."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from cl_service.sources.text.brands import find_brands
from cl_service.sources.text.english import AUDIENCES, COLOURS, SHADES, SUFFIXES
from cl_service.sources.text.labels import singular, stem
from cl_service.sources.text.lexicon import Lexicon, Unit, compound_stem
from cl_service.sources.text.titles import (
    is_capitalised,
    is_colour,
    is_title,
    things_of,
    title_parts,
)
from cl_service.sources.text.words import (
    Word,
    clean_lines,
    is_common_word,
    is_content,
    is_description,
    is_english,
    is_known_name,
    lemma,
    split_words,
    without_places,
)

# In different sentences or titles: one caption on a hundred images proves nothing.
_FEWEST_USES = 3
# A word belongs to a compound that has this share of its uses. The last word says what the thing
# is, so it counts by itself for longer: a tennis racket is a racket.
_BOUND_MODIFIER, _BOUND_HEAD = 0.65, 0.85
_STANDS_ALONE = 5
_MOSTLY = 0.75
_ARTICLES = frozenset(("a", "an", "the", "his", "her", "its", "their", "my", "our"))
_PARTICLES = frozenset(("on", "up", "down"))
_CODE = re.compile(r"y?[b-df-hj-np-tv-xz\d]+")
_ROUNDS = 2


class _Sentence(NamedTuple):
    line: str
    words: list[Word]
    is_title: bool
    shows_case: bool
    """Whether a capital letter marks a name."""


def find_lexicon(captions: Iterable[str], wanted: Collection[str] = ()) -> Lexicon:
    """`wanted` has the stems that must remain labels, even where they are pieces of compounds."""
    sentences = _sentences(captions)
    brands = find_brands([sentence.words for sentence in sentences if sentence.is_title])
    lexicon = Lexicon(
        {key: [] for key, is_compound in brands.items() if is_compound},
        dict.fromkeys(brands, "name"),
    )
    verbs = _verbs(sentences)
    # Each round joins pairs, so the second makes `double decker bus` of `double decker`.
    for _ in range(_ROUNDS):
        found = _pairs(sentences, lexicon, verbs)
        lexicon = Lexicon(found.compounds | lexicon.compounds, found.roles | lexicon.roles)
    roles = _roles(sentences, lexicon, verbs) | lexicon.roles
    lexicon = Lexicon(lexicon.compounds, roles)
    return replace(lexicon, kept=_lost(sentences, lexicon, wanted))


def _lost(sentences: Sequence[_Sentence], lexicon: Lexicon, wanted: Collection[str]) -> list[str]:
    """The wanted words that the lexicon would take from nearly all their captions."""
    uses: Counter[str] = Counter()
    labels: Counter[str] = Counter()
    for line, words, title, _ in sentences if wanted else ():
        uses.update({stem(lemma(word.bare)) for word in words})
        labels.update(set(map(stem, lexicon.labels(lexicon.units(line, words), title))))
    return sorted(key for key in wanted if labels[key] < min(_STANDS_ALONE, uses[key] / 2))


def _sentences(captions: Iterable[str]) -> list[_Sentence]:
    """The different English sentences and titles. Numbers make no difference."""
    found: dict[tuple[str, ...], _Sentence] = {}
    for line in sorted({line for caption in set(captions) for line in clean_lines(caption)}):
        if not is_english(line):
            continue
        words, title = split_words(without_places(line)), is_title(line)
        shows_case = not is_capitalised(line) and not line.islower()
        runs = groupby(words, lambda word: word.text in (".", "!", "?"))
        for part in [words] if title else [list(run) for is_end, run in runs if not is_end]:
            key = tuple(word.stem for word in part if not word.text.isdigit())
            found.setdefault(key, _Sentence(line, part, title, shows_case))
    return list(found.values())


def _verbs(sentences: Sequence[_Sentence]) -> set[str]:
    """The lemmas that prose often uses in -ing or -ed, after `to`, or like `a dog runs`."""
    uses: Counter[str] = Counter()
    as_verb: Counter[str] = Counter()
    for sentence in sentences:
        singular_subject, before = False, ""
        for word in () if sentence.is_title else sentence.words:
            if is_content(word.bare):
                base, noun = lemma(word.bare), singular(word.bare)
                uses[base] += 1
                is_third_person = singular_subject and noun != word.bare
                as_verb[base] += base != noun or is_third_person or before == "to"
            else:
                singular_subject = word.text in ("a", "an")
            before = word.text
    return {base for base, count in uses.items() if as_verb[base] >= 0.4 * count}


def _pairs(sentences: Sequence[_Sentence], lexicon: Lexicon, verbs: set[str]) -> Lexicon:
    """The compounds that two neighbouring units make, and which of them are names."""
    uses: Counter[str] = Counter()
    as_head: Counter[str] = Counter()
    together: Counter[tuple[str, ...]] = Counter()
    ending: Counter[tuple[str, ...]] = Counter()
    capitalised: Counter[tuple[str, ...]] = Counter()
    as_noun: Counter[tuple[str, ...]] = Counter()
    examples: dict[tuple[str, ...], Sequence[Unit]] = {}
    for sentence in sentences:
        units = lexicon.units(sentence.line, sentence.words)
        uses.update(unit.stem for unit in units)
        heads = _heads(sentence, units, lexicon, verbs)
        as_head.update(heads)
        for start, run in _neighbours(units, sentence.is_title):
            key = tuple(unit.stem for unit in run)
            together[key] += 1
            ending[key] += key[-1] in heads
            examples.setdefault(key, run)
            opening, closing = run[0].words[0], run[-1].words[-1]
            capitalised[key] += sentence.shows_case and opening.capital and closing.capital
            as_noun[key] += sentence.is_title or (
                lemma(closing.bare) not in verbs
                and (lemma(opening.bare) not in verbs or units[start - 1].text in _ARTICLES)
            )

    found = Lexicon()
    for key, count in together.items():
        first, *link, last = run = examples[key]
        if count < _FEWEST_USES and "".join(key) not in uses:
            continue
        joined = compound_stem([word for unit in run for word in unit.words])
        if not link and uses[joined] >= count and as_noun[key] and is_content(joined):
            found.compounds[joined] = []  # Another spelling of a word: `skate board`.
        if count < _FEWEST_USES or joined in found.compounds:
            continue
        if first.text.endswith("ing") and as_noun[key] >= count / 2:
            found.roles[joined] = "noun"  # `a swimming pool`, unlike `crossing a street`.
        if capitalised[key] >= _MOSTLY * count:
            found.compounds[joined], found.roles[joined] = [], "name"
        elif not link and first.text in SHADES and last.text in COLOURS:
            if first.text != "off" or last.text == "white":
                found.compounds[joined] = [last.stem]
        elif link and link[0].stem == "and":
            found.compounds[joined] = [first.stem, last.stem]
        elif last.text in SUFFIXES:
            found.compounds[joined] = []
        elif last.text in _PARTICLES:
            if count >= _BOUND_MODIFIER * uses[first.stem]:
                found.compounds[joined] = []
        elif as_noun[key] < count / 4 or not _can_join(first, last, lexicon):
            continue
        elif is_description(first.text):
            # It goes with any thing, however few a collection has. But `slim fit` is no thing.
            if not link and count >= uses[last.stem] / 2 and ending[key] <= count / 10:
                found.compounds[joined] = (
                    [] if count >= _MOSTLY * uses[first.stem] else [first.stem]
                )
        else:
            # A rare word before a common one only describes it: `shirtless man`.
            share = _BOUND_MODIFIER if count >= uses[last.stem] / 10 else 1
            first_bound = count >= share * uses[first.stem]
            last_bound = count >= _BOUND_HEAD * uses[last.stem]
            # Longer runs are mostly descriptions, unless neither end is ever without the other.
            is_long = link or len(first.words) + len(last.words) > 2
            if (first_bound and last_bound) if is_long else (first_bound or last_bound):
                stands_alone = not last_bound or as_head[last.stem] - ending[key] >= _STANDS_ALONE
                found.compounds[joined] = [
                    *lexicon.compounds.get(first.stem, [] if first_bound else [first.stem]),
                    *lexicon.compounds.get(last.stem, [last.stem] if stands_alone else []),
                ]
    return found


def _neighbours(units: Sequence[Unit], in_title: bool) -> Iterator[tuple[int, Sequence[Unit]]]:
    """Two telling units in a row, or linked as in `bay of naples` or `black and white`."""
    # A product's title can say `Slip On` or `Lace Up`, where a photo's says `Dog On Beach`.
    is_product = in_title and any(unit.text in AUDIENCES for unit in units)
    endings = SUFFIXES | _PARTICLES if is_product else SUFFIXES
    for start, (first, second) in enumerate(pairwise(units)):
        is_letter = len(first.text) == 1 and first.text.isalpha() and first.text not in "ais"
        if is_content(first.text) or is_letter or first.text == "off":
            run = units[start : start + (3 if second.stem in ("of", "and") else 2)]
            if second.stem == "and":
                if first.text in COLOURS and run[-1].text in COLOURS:
                    yield start, run
            elif is_content(run[-1].text) or second.text in endings:
                yield start, run


def _can_join(first: Unit, last: Unit, lexicon: Lexicon) -> bool:
    return not (
        any(lexicon.is_name(unit) or unit.text in AUDIENCES for unit in (first, last))
        or is_colour(first)
        or is_description(last.words[-1].bare)
        or first.text.endswith("'s")
        or first.text == "off"
    )


def _heads(
    sentence: _Sentence, units: Sequence[Unit], lexicon: Lexicon, verbs: set[str]
) -> set[str]:
    """The stems of the units that do not describe a noun after them."""
    if sentence.is_title:
        parts = (things_of(part) for _, part in title_parts(units, lexicon))
        return {things[-1].stem for things in parts if things}
    following = [unit.words[-1].bare for unit in units[1:]] + [""]
    return {
        unit.stem
        for unit, after in zip(units, following, strict=True)
        if not is_content(after) or lemma(after) in verbs
    }


def _is_unusual(unit: Unit) -> bool:
    """Whether a unit after `by` is a maker, and no place as in `House By Lake`."""
    return len(unit.words) > 1 or not is_common_word(unit.text)


def _roles(sentences: Sequence[_Sentence], lexicon: Lexicon, verbs: set[str]) -> dict[str, str]:
    uses: Counter[str] = Counter()
    as_head: Counter[str] = Counter()
    as_name: Counter[str] = Counter()
    as_piece: Counter[str] = Counter()
    makers: dict[str, list[str]] = defaultdict(list)
    for sentence in sentences:
        units = lexicon.units(sentence.line, sentence.words)
        heads = _heads(sentence, units, lexicon, verbs)
        as_head.update(heads)
        for place, unit in enumerate(units):
            first = unit.words[0]
            uses[unit.stem] += is_content(unit.text)
            if sentence.is_title:
                if place and units[place - 1].text == "by" and _is_unusual(unit):
                    as_name[unit.stem] += 1
                elif unit.stem not in heads and not is_common_word(first.bare):
                    makers[unit.stem].append(units[0].stem)
            else:
                as_name[unit.stem] += place > 0 and sentence.shows_case and first.capital
            if len(unit.words) > 1:
                free = lexicon.compounds[unit.stem]
                as_piece.update(word.stem for word in unit.words if word.stem not in free)
    # An unknown word that few brands use names a model. One that many use is a style: `bodycon`.
    for key, used_by in makers.items():
        brands = set(used_by)
        if is_known_name(key) or (len(brands) <= 2 and brands <= lexicon.roles.keys()):
            as_name[key] += len(used_by)
    common = {key: count for key, count in uses.items() if count >= _FEWEST_USES}
    pieces = [
        key
        for key, count in as_piece.items()
        if count >= _BOUND_HEAD * (count + uses[key]) and as_head[key] < _STANDS_ALONE
    ]
    codes = [key for key in common if _CODE.fullmatch(key) and not as_head[key]]
    return {
        **{key: "modifier" for key, n in common.items() if as_head[key] <= (1 - _MOSTLY) * n},
        **{verb: "verb" for verb in verbs if stem(verb) == verb},
        **{key: "name" for key, n in common.items() if as_name[key] >= _MOSTLY * n},
        **{key: "piece" for key in pieces + codes if is_content(key) and not is_description(key)},
    }

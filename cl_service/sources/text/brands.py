"""The names with which a shop's titles begin."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

from cl_service.sources.text.english import AUDIENCES
from cl_service.sources.text.lexicon import compound_stem
from cl_service.sources.text.words import Word, is_common_word, is_content, is_description

_LONGEST = 5
_FEWEST_TITLES = 3
_MOSTLY = 0.75
_AFTER_THE_THING = frozenset(("with", "without", "in", "at", "near", "over", "under"))

_Stems = tuple[str, ...]


def find_brands(titles: Sequence[Sequence[Word]]) -> dict[str, bool]:
    """The stem of each brand, and whether it has several words.

    A brand opens titles, is seldom anywhere else, and is followed by all sorts of words.
    """
    titles = [[word for word in words if word.text != "."] for words in titles]
    following: dict[_Stems, Counter[str]] = defaultdict(Counter)
    written: dict[_Stems, Sequence[Word]] = {}
    for words in titles:
        # The thing itself comes later, so `Hoodie - Black` and `Kimono With Belt` have no brand.
        subject = list(takewhile(lambda word: word.text not in _AFTER_THE_THING, words))
        things = [
            n for n, w in enumerate(subject) if is_content(w.bare) and not is_description(w.bare)
        ]
        for length in range(1, min(_LONGEST, max(things, default=0)) + 1):
            if _is_audience(words[length - 1]) or words[length - 1].text in ",;:|-(/":
                break
            opening = tuple(word.stem for word in words[:length])
            written.setdefault(opening, words[:length])
            following[opening]["" if _is_audience(words[length]) else words[length].stem] += 1
    following = {key: after for key, after in following.items() if after.total() >= _FEWEST_TITLES}
    anywhere = Counter(run for words in titles for run in _runs(words))

    sure: set[_Stems] = set()
    likely: set[_Stems] = set()
    for opening in sorted(following, key=len):
        after = following[opening]
        count = after.total()
        goes_on = any(key and n >= 0.9 * count for key, n in after.items())
        if (
            goes_on
            or count < _MOSTLY * anywhere[opening]
            or not _could_end_a_name(written[opening])
        ):
            continue
        before_audience = after[""] >= count / 2
        is_whole = count >= 0.9 * following[opening[:1]].total()
        owns_last_word = count >= _MOSTLY * anywhere[opening[-1:]]
        if any(opening[:n] in sure or opening[:n] in likely for n in range(1, len(opening))):
            # `Lee Cooper Men` is another brand than `Lee`, but `Lee Striped Men` is not.
            if before_audience and owns_last_word:
                sure.add(opening)
        elif before_audience or is_whole or owns_last_word:
            is_unusual = not all(is_common_word(word.bare) for word in written[opening])
            (sure if before_audience or is_unusual else likely).add(opening)
    # An everyday word is a brand only in a shop whose titles begin with the brand.
    if sum(following[opening].total() for opening in sure) >= len(titles) / 4:
        sure |= likely
    return {compound_stem(written[key]): len(key) > 1 for key in sorted(sure, key=len)}


def _runs(words: Sequence[Word]) -> set[_Stems]:
    stems = tuple(word.stem for word in words)
    return {stems[n : n + length] for n in range(len(stems)) for length in range(1, _LONGEST + 1)}


def _is_audience(word: Word) -> bool:
    return word.text in AUDIENCES


def _could_end_a_name(words: Sequence[Word]) -> bool:
    telling = [word.bare for word in words if is_content(word.bare)]
    ends_well = is_content(words[-1].bare) or words[-1].text.isdigit()
    return ends_well and not all(map(is_description, telling))

"""Titles and tags as the learner's matrices, with no Python work per item."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from cl_service.arrays import Bools, Ints
from cl_service.learning.attributes.words import Words
from cl_service.sources.text.labels import normalise, singular

# In scripts that are written without spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
# Tags that repeat values are a copy of the column if they are on a share of the blank items that
# is so much smaller than their share of the others.
_COPY_GAP = 0.1


class Wording:
    """The titles and tags of `count` items, from those of their images."""

    def __init__(self, count: int, owners: Ints, titles: pa.Array, tags: pa.Array) -> None:
        """For each image: its item (ascending), its title, and its list of tags."""
        self._titles = _Texts(titles, owners, count)
        listed = tags.flatten().dictionary_encode()
        kinds = len(listed.dictionary)
        self._tag_names = _Texts(listed.dictionary, np.arange(kinds), kinds)
        tagged = owners[pc.list_parent_indices(tags).to_numpy()]
        self._tags = _ones(tagged, listed.indices.to_numpy(), (count, kinds))

    def words(self, values: Sequence[str], given: Bools) -> Words | None:
        """The evidence for these values, given which items have one. None if there is none."""
        named, first, last = self._titles.mentions(values)
        parts = self._titles.parts(values)
        lengths = np.array([len(_words(value)) or 1 for value in values], np.float32)
        parts.data /= lengths[parts.indices]

        by_tag, names = self._tag_names.mentions(values)[0], self._tag_names
        is_part = names.parts(values).max(1).toarray() == names.terms.sum(1).clip(min=1)
        repeats = is_part | (by_tag.sum(1) > 0)
        tags, carries = self._tags, self._tags @ repeats > 0
        if given.all() or (
            given.any() and carries[~given].mean() < carries[given].mean() - _COPY_GAP
        ):
            tags = tags[:, ~repeats]
        elif by_tag.nnz:
            named = (named + tags @ by_tag).minimum(1)
        terms = hstack([self._titles.terms, tags], "csr")
        return Words(terms, (named, first, last, parts)) if terms.nnz else None


class _Texts:
    """Texts as one sequence of word numbers. Case, punctuation and the plural are ignored."""

    def __init__(self, texts: pa.Array, owners: Ints, count: int) -> None:
        pieces = pc.utf8_split_whitespace(texts)
        written = pieces.flatten().dictionary_encode()
        lists = pa.array(map(_words, written.dictionary.to_pylist()), pa.list_(pa.string()))
        words = lists.flatten().dictionary_encode()
        numbers = pa.ListArray.from_arrays(lists.offsets, words.indices).take(written.indices)
        self._numbers = {word: n for n, word in enumerate(words.dictionary.to_pylist())}
        self._sequence = numbers.flatten().to_numpy()
        lengths = np.diff(numbers.offsets.to_numpy()[pieces.offsets.to_numpy()])
        self._owners = np.repeat(owners.astype(np.int32), lengths)
        self.terms = _ones(self._owners, self._sequence, (count, len(self._numbers)))

    def parts(self, values: Sequence[str]) -> csr_array:
        """(N, K) how many of each value's words an owner has."""
        pairs = [(self._numbers.get(w, -1), k) for k, v in enumerate(values) for w in _words(v)]
        words, columns = np.array([pair for pair in pairs if pair[0] >= 0], int).reshape(-1, 2).T
        return self.terms @ _ones(words, columns, (len(self._numbers), len(values)))

    def mentions(self, values: Sequence[str]) -> list[csr_array]:
        """(N, K) the values that an owner names, the first of them, and the last.

        The longest wins, so that `navy blue` does not name `blue`.
        """
        spellings = [(k, s) for k, value in enumerate(values) for s in self._spellings(value)]
        opens = np.isin(np.arange(len(self._numbers)), [spelling[0] for _, spelling in spellings])
        places = np.flatnonzero(opens[self._sequence])
        places = places[np.argsort(self._sequence[places])]
        bounds = np.searchsorted(self._sequence[places], np.arange(len(opens) + 1))

        covered = np.zeros(len(self._sequence), np.int16)  # By a mention of this length.
        starting = np.full(len(self._sequence), -1, np.int16)
        for k, spelling in sorted(spellings, key=lambda pair: -len(pair[1])):
            starts = places[bounds[spelling[0]] : bounds[spelling[0] + 1]]
            starts = starts[starts + len(spelling) <= len(covered)]
            for shift, word in enumerate(spelling):
                at = starts + shift
                same = (self._sequence[at] == word) & (self._owners[at] == self._owners[starts])
                starts = starts[same & (covered[at] <= len(spelling))]
            covered[starts[:, None] + np.arange(len(spelling))] = len(spelling)
            starting[starts] = k

        found = np.flatnonzero(starting >= 0)
        owners, named = self._owners[found], starting[found]
        kinds = slice(None), np.diff(owners, prepend=-1) != 0, np.diff(owners, append=-1) != 0
        shape = self.terms.shape[0], len(values)
        return [_ones(owners[kind], named[kind], shape) for kind in kinds]

    def _spellings(self, value: str) -> Iterator[list[int]]:
        """The value in these texts' words: as it is, and as `tshirt` is `t shirt`, or back."""
        words = _words(value)
        joined = "".join(words)
        halves = [_words(f"{joined[:cut]} {joined[cut:]}") for cut in range(1, len(joined) - 2)]
        for spelling in dict.fromkeys([words, (joined,), *halves]):
            if spelling and all(word in self._numbers for word in spelling):
                yield [self._numbers[word] for word in spelling]


def _words(text: str) -> tuple[str, ...]:
    # A shop's `Kurtis` and `Shorts` are one `Kurti` and one `Short`, whatever the dictionary says.
    words = map(singular, _WORD.findall(normalise(text)))
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words)


def _ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    """1 at these places, which may repeat."""
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.float32)

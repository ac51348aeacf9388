"""What a collection's captions say about its words, and reading a line with that knowledge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cl_service.sources.text.english import AUDIENCES, COLOURS
from cl_service.sources.text.labels import normalise, singular, stem
from cl_service.sources.text.words import Word, is_content, lemma


class Unit(NamedTuple):
    """A word, or the words of a compound."""

    text: str
    stem: str
    words: Sequence[Word]


@dataclass(frozen=True)
class Lexicon:
    compounds: dict[str, list[str]] = field(default_factory=dict)
    """The stem of each run of words that is one label, with the stems of those of its words that
    also count by themselves: `blue` in `navy blue`, and none in `flip flops`."""
    roles: dict[str, str] = field(default_factory=dict)
    """How the captions use a stem: as a `name`, `verb`, `modifier` or `noun`, or as a `piece`,
    which is a code or hardly occurs outside a compound. Most nouns are left out."""
    kept: list[str] = field(default_factory=list)
    """The stems of words that would be no labels, had people not judged or named them."""

    def is_name(self, unit: Unit) -> bool:
        return self.roles.get(unit.stem) == "name"

    def free_words(self, unit: Unit) -> list[Word]:
        """The words of a compound that also count by themselves."""
        return [word for word in unit.words if word.stem in self.compounds.get(unit.stem, ())]

    def units(self, line: str, words: Sequence[Word]) -> list[Unit]:
        """The line's words, with those of each compound joined. The longest compound wins."""
        units = []
        start = 0
        while start < len(words):
            first = words[start]
            unit = Unit(first.text, first.stem, (first,))
            for stop in self._possible_ends(words, start):
                key = compound_stem(run := words[start:stop])
                # Only a name goes on after a full stop: `St. Louis`.
                if key in self.compounds and (
                    self.roles.get(key) == "name" or all(word.text != "." for word in run)
                ):
                    unit = Unit(normalise(line[first.start : run[-1].end]), key, run)
            units.append(unit)
            start += len(unit.words)
        return units

    def labels(self, units: Sequence[Unit], in_title: bool) -> Iterator[str]:
        """The compounds among these units, and the words that count by themselves."""
        for unit in units:
            if self.kept:
                lemmas = (lemma(word.bare) for word in unit.words)
                yield from (label for label in lemmas if stem(label) in self.kept)
            if len(unit.words) > 1:
                yield unit.text
                words = self.free_words(unit)
            elif self.is_name(unit):
                yield unit.text if in_title else unit.words[0].bare
                continue
            else:
                words = [] if self.roles.get(unit.stem) == "piece" else list(unit.words)
            for word in words:
                if is_content(word.bare) and is_content(label := _label(word, in_title)):
                    yield label

    def reading(self, line: str, words: Sequence[Word]) -> list[object]:
        """What this lexicon makes of a line, to compare with another's."""
        units = self.units(line, words)
        return [{*self.labels(units, True)}, *((unit.stem, self.is_name(unit)) for unit in units)]

    def _possible_ends(self, words: Sequence[Word], start: int) -> Iterator[int]:
        letters = words[start].stem
        if letters in COLOURS and start + 2 < len(words) and words[start + 1].stem == "and":
            yield start + 3  # A stem has its two colours in either order.
        for stop in range(start + 1, len(words)):
            if words[stop].text != ".":
                letters += words[stop].stem or " "
                if letters not in self._beginnings:
                    return
                yield stop + 1

    @cached_property
    def _beginnings(self) -> set[str]:
        keys = [key.replace(" ", "") for key in self.compounds]
        return {key[:n] for key in keys for n in range(2, len(key) + 1)}


def compound_stem(words: Sequence[Word]) -> str:
    return stem(" ".join(word.stem for word in words if word.text != "."))


def _label(word: Word, in_title: bool) -> str:
    """A title has no verbs: its `Running` and `Training` are kinds of product."""
    if not in_title:
        return lemma(word.bare)
    if word.text in AUDIENCES:
        return AUDIENCES[word.text].removesuffix("'s").removesuffix("'")
    return singular(word.bare)

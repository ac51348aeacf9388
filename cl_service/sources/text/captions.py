"""From captions to the words and phrases that become concepts."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import joblib
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from cl_service.sources.text.labels import normalise, stem
from cl_service.sources.text.lexicon import Lexicon
from cl_service.sources.text.phrases import Phrase, modified, phrases_of
from cl_service.sources.text.titles import is_capitalised, is_colour, is_title, title_phrases
from cl_service.sources.text.words import clean_lines, is_english, split_words, without_places

PARSER_HINT = (
    "Captions gave words but no phrases. For those, run `python -m spacy download en_core_web_sm` "
    "or set CL_PARSER_MODEL to a spaCy model's folder, then learn again."
)
_MODEL = "en_core_web_sm"
# About five seconds of parsing, which is what a process needs to start and load the model.
_CHARACTERS_PER_PROCESS = 100_000


class CaptionLabels(NamedTuple):
    words: list[str]
    phrases: list[str]
    notations: list[tuple[str, str]]
    """Phrases with their names in the paper, such as `flower-yellow:AMOD`."""


class CaptionParser:
    """Words and compounds need no model. Other phrases need an English spaCy pipeline."""

    def __init__(self, model: str | None) -> None:
        self._model = model
        self._pipeline = _load_pipeline(model) if model else None
        self.finds_phrases = self._pipeline is not None

    def parse(
        self, captions: Sequence[str], lexicon: Lexicon | None = None, processes: int = 1
    ) -> list[CaptionLabels]:
        """One result per caption. Each line of a caption is a sentence or a title of its own."""
        lexicon = lexicon or Lexicon()
        lines = {caption: clean_lines(caption) for caption in dict.fromkeys(captions)}
        distinct = list(dict.fromkeys(line for found in lines.values() for line in found))
        phrases = self._phrases(distinct, lexicon, processes)
        labels = {
            caption: _labels(
                found, [phrase for line in found for phrase in phrases.get(line, ())], lexicon
            )
            for caption, found in lines.items()
        }
        return [labels[caption] for caption in captions]

    def _phrases(
        self, lines: list[str], lexicon: Lexicon, processes: int
    ) -> dict[str, list[Phrase]]:
        if self._model is None:
            return {}
        # Lines of like length batch best.
        lines = sorted((line for line in lines if is_english(line)), key=len)
        processes = max(1, min(processes, sum(map(len, lines)) // _CHARACTERS_PER_PROCESS))
        shares = [lines[start::processes] for start in range(processes)]
        # joblib keeps its processes between calls, and unlike multiprocessing it does not run
        # the user's script again in them.
        results = joblib.Parallel(processes)(
            joblib.delayed(_parse)(self._model, share, lexicon) for share in shares
        )
        return {line: phrases for result in results for line, phrases in result.items()}


@cache
def load_parser() -> CaptionParser:
    """With the model of CL_PARSER_MODEL, else the installed one, else the hub's, else none."""
    with suppress(OSError, ValueError):
        installed = spacy.util.is_package(_MODEL)
        return CaptionParser(
            os.environ.get("CL_PARSER_MODEL") or (_MODEL if installed else _download())
        )
    return CaptionParser(None)


def _download() -> str | None:
    from huggingface_hub import snapshot_download

    for offline in (True, False):
        with suppress(Exception):  # The client's errors have no common base.
            return snapshot_download(
                f"spacy/{_MODEL}", local_files_only=offline, ignore_patterns="*.whl"
            )
    return None


@cache
def _load_pipeline(model: str) -> Language:
    with warnings.catch_warnings(action="ignore"):  # The hub's copy names an older spaCy.
        pipeline = spacy.load(model, exclude=["ner", "lemmatizer", "senter"])
    # Without the rule that splits at hyphens, `t-shirt` is one word, as it is in `split_words`.
    infixes = [rule for rule in pipeline.Defaults.infixes or () if "-|–|—" not in str(rule)]
    pipeline.tokenizer.infix_finditer = spacy.util.compile_infix_regex(infixes).finditer  # type: ignore[union-attr]
    return pipeline


def _parse(model: str, lines: list[str], lexicon: Lexicon) -> dict[str, list[Phrase]]:
    pipeline = _load_pipeline(model)
    texts = (normalise(line) if is_capitalised(line) else line for line in lines)
    with pipeline.memory_zone():  # Else every new word stays in the vocabulary.
        documents = pipeline.pipe(texts, batch_size=128)
        return {
            line: _find_phrases(line, doc, lexicon)
            for line, doc in zip(lines, documents, strict=True)
        }


def _find_phrases(line: str, doc: Doc, lexicon: Lexicon) -> list[Phrase]:
    text = doc.text
    units = lexicon.units(text, split_words(text))
    if is_title(line):
        found = list(title_phrases(units, lexicon, {token.lower_: token.tag_ for token in doc}))
    else:
        compounds = [unit.words for unit in units if len(unit.words) > 1]
        with doc.retokenize() as merger:
            for words in compounds:
                if span := doc.char_span(words[0].start, words[-1].end):
                    merger.merge(span)
        found = [phrase for token in doc for phrase in phrases_of(token)]
        # A light blue shirt is a blue shirt too.
        shades = {u.text: u.words[1].text for u in units if len(u.words) == 2 and is_colour(u)}
        found += [
            modified(phrase.head, shades[phrase.dependent], "AMOD")
            for phrase in found
            if phrase.dependent in shades and phrase.relation in ("AMOD", "NN")
        ]
    # A compound answers to the paper's notation too.
    found += [
        Phrase(unit.text, unit.words[1].text, unit.words[0].text, relation)
        for unit in units
        if len(unit.words) == 2 and " " in unit.text
        for relation in ("NN", "AMOD")
    ]
    return [phrase for phrase in found if phrase.is_telling()]


def _labels(lines: list[str], phrases: list[Phrase], lexicon: Lexicon) -> CaptionLabels:
    texts: dict[str, str] = {}
    for line in lines:
        units = lexicon.units(line, split_words(without_places(line)))
        for label in lexicon.labels(units, is_title(line)):
            texts.setdefault(stem(label), label)
    notations = {
        (texts.setdefault(stem(phrase.text), normalise(phrase.text)), notation): None
        for phrase in phrases
        for notation in phrase.notations()
    }
    return CaptionLabels(
        [text for text in texts.values() if " " not in text],
        [text for text in texts.values() if " " in text],
        list(notations),
    )

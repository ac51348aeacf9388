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
from cl_service.sources.text.phrases import Phrase, phrases_of
from cl_service.sources.text.titles import is_capitalised, is_title, title_phrases
from cl_service.sources.text.words import clean_lines, find_words, is_english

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
    """Words need no model, and are the same with one. Phrases need an English spaCy pipeline."""

    def __init__(self, model: str | None) -> None:
        self._model = model
        self._pipeline = _load_pipeline(model) if model else None
        self.finds_phrases = self._pipeline is not None

    def parse(self, captions: Sequence[str], processes: int = 1) -> list[CaptionLabels]:
        """One result per caption. Each line of a caption is a sentence or a title of its own."""
        lines = {caption: clean_lines(caption) for caption in dict.fromkeys(captions)}
        distinct = list(dict.fromkeys(line for found in lines.values() for line in found))
        phrases = self._phrases(distinct, processes)
        labels = {
            caption: _labels(found, [phrase for line in found for phrase in phrases.get(line, ())])
            for caption, found in lines.items()
        }
        return [labels[caption] for caption in captions]

    def _phrases(self, lines: list[str], processes: int) -> dict[str, list[Phrase]]:
        if self._model is None:
            return {}
        # Lines of like length batch best.
        lines = sorted((line for line in lines if is_english(line)), key=len)
        processes = max(1, min(processes, sum(map(len, lines)) // _CHARACTERS_PER_PROCESS))
        shares = [lines[start::processes] for start in range(processes)]
        # joblib keeps its processes between calls, and unlike multiprocessing it does not run
        # the user's script again in them.
        results = joblib.Parallel(processes)(
            joblib.delayed(_parse)(self._model, share) for share in shares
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
    # Without the rule that splits at hyphens, `t-shirt` is one word, as it is in `find_words`.
    infixes = [rule for rule in pipeline.Defaults.infixes or () if "-|–|—" not in str(rule)]
    pipeline.tokenizer.infix_finditer = spacy.util.compile_infix_regex(infixes).finditer  # type: ignore[union-attr]
    return pipeline


def _parse(model: str, lines: list[str]) -> dict[str, list[Phrase]]:
    pipeline = _load_pipeline(model)
    texts = (normalise(line) if is_capitalised(line) else line for line in lines)
    with pipeline.memory_zone():  # Else every new word stays in the vocabulary.
        documents = pipeline.pipe(texts, batch_size=128)
        return {line: _find_phrases(line, doc) for line, doc in zip(lines, documents, strict=True)}


def _find_phrases(line: str, doc: Doc) -> list[Phrase]:
    found = (
        title_phrases(doc) if is_title(line) else (p for token in doc for p in phrases_of(token))
    )
    return [phrase for phrase in found if phrase.is_telling()]


def _labels(lines: list[str], phrases: list[Phrase]) -> CaptionLabels:
    words = dict.fromkeys(word for line in lines for word in find_words(line))
    texts: dict[str, str] = {}
    notations = {
        (texts.setdefault(stem(phrase.text), normalise(phrase.text)), notation): None
        for phrase in phrases
        for notation in phrase.notations()
    }
    return CaptionLabels(list(words), list(texts.values()), list(notations))

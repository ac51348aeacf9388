"""Pairs of words in a grammatical relation: the collapsed dependencies of the paper's Figure 4."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from spacy.tokens import Token

from cl_service.sources.text.english import ADJECTIVES_OF_NOUNS
from cl_service.sources.text.labels import singular, stem_words
from cl_service.sources.text.words import base_form, is_content

NOUNS = ("NOUN", "PROPN")
# In `a herd of elephants walking`, it is the elephants that walk.
COLLECTIVES = frozenset(
    "bunch couple crowd flock group herd lot number pack pair set trio".split()  # noqa: SIM905
)
_PLACES_OF_SUBJECTS = frozenset(
    "in on at with near by beside behind under against inside outside next close".split()  # noqa: SIM905
)
# Without what follows, these verbs say nothing of their subject: `man looking`, `dressed man`.
_INCOMPLETE = frozenset(
    """
    appear attempt carry catch chase come cover do dress fill get give go grab have hit hold line
    load look make perform prepare pull push put show surround take throw top touch try use wear
    """.split()  # noqa: SIM905
)
_NOT_PLACES = frozenset(("about", "as", "for", "into", "like", "of", "to"))


class Phrase(NamedTuple):
    text: str
    """As people say it: `yellow flower`."""
    head: str
    dependent: str
    relation: str

    def notations(self) -> list[str]:
        """The paper's names for it, in the caption's own number and in the singular."""
        pairs = (self.head, self.dependent), (singular(self.head), singular(self.dependent))
        return [f"{head}-{dependent}:{self.relation}" for head, dependent in dict.fromkeys(pairs)]

    def is_telling(self) -> bool:
        different = set(stem_words(self.head)).isdisjoint(stem_words(self.dependent))
        return different and is_content(self.head) and is_content(self.dependent)


def modified(noun: str, modifier: str, relation: str) -> Phrase:
    # Titles say `Stripes Shirt` for a striped shirt.
    is_plural = singular(modifier) != modifier
    said = ADJECTIVES_OF_NOUNS.get(singular(modifier), modifier) if is_plural else modifier
    return Phrase(f"{said} {_singular(noun)}", noun, modifier, relation)


def linked(head: str, link: str, dependent: str) -> Phrase:
    relation = "CONJ_AND" if link == "and" else "PREP_" + link.upper().replace(" ", "_")
    return Phrase(f"{head} {link} {dependent}", head, dependent, relation)


def acting(subject: str, verb: str) -> Phrase:
    return Phrase(f"{subject} {verb}", verb, subject, "NSUBJ")


def phrases_of(token: Token) -> Iterator[Phrase]:
    """The phrases in which a word of a parsed sentence depends on another."""
    head = token.head
    if token.dep_ in ("amod", "compound", "nmod") and head.pos_ in NOUNS:
        for modifier in (token, *(other for other in token.conjuncts if other.i < head.i)):
            if modifier.lower_.endswith("ed") and base_form(modifier.lower_) in _INCOMPLETE:
                continue  # A `snow covered hill` is no covered hill.
            is_noun = modifier.dep_ != "amod" and modifier.pos_ in NOUNS
            yield modified(head.lower_, modifier.lower_, "NN" if is_noun else "AMOD")
    elif token.dep_ == "acomp" and head.pos_ == "AUX":
        yield from (modified(noun.lower_, token.lower_, "AMOD") for noun in _subjects(head))
    elif token.dep_ == "conj" and _joined_by_and(token):
        yield linked(head.lower_, "and", token.lower_)
    elif token.dep_ in ("pobj", "dobj") and token.pos_ in NOUNS:
        yield from _object_phrases(token)

    if token.pos_ == "VERB" and token.dep_ != "amod" and base_form(token.lower_) not in _INCOMPLETE:
        for subject in _subjects(token):
            if token.tag_ == "VBN":
                yield Phrase(
                    f"{token.lower_} {_singular(subject.lower_)}",
                    token.lower_,
                    subject.lower_,
                    "NSUBJPASS",
                )
            else:
                yield acting(subject.lower_, _word(token))


def _singular(noun: str) -> str:
    """A compound keeps its number, as in `black flip flops`."""
    return noun if " " in noun else singular(noun)


def _joined_by_and(token: Token) -> bool:
    alike = {token.pos_, token.head.pos_}
    words = {child.lower_ for member in (token, *token.conjuncts) for child in member.children}
    return (alike <= set(NOUNS) or alike == {"ADJ"}) and bool(words & {"and", "&"})


def _object_phrases(noun: Token) -> Iterator[Phrase]:
    governor = noun.head
    if " " in governor.text:
        return  # A compound is neither a preposition nor a verb, whatever the parser says.
    if noun.dep_ == "dobj":
        # The parser takes the `down` of `canoe down the river` for a part of the verb.
        particle = noun.doc[max(noun.left_edge.i - 1, 0)]
        if particle.dep_ != "prt" or particle.lower_ not in ("down", "along", "around", "over"):
            verb = _word(governor)
            yield Phrase(f"{verb} {noun.lower_}", verb, noun.lower_, "DOBJ")
            return
        link = particle.lower_
    else:
        link, governor = _preposition(governor)
        if not link.replace(" ", "").isalpha() or any(
            _preposition(child)[0].startswith(f"{link} ") for child in noun.rights
        ):
            return
    heads = [governor]
    if link not in _NOT_PLACES:
        # `flowers growing in a field` shows flowers in a field.
        if governor.pos_ in ("VERB", "AUX"):
            objects = [child for child in governor.rights if child.dep_ == "dobj"]
            # But `a dog runs through grass` shows no dog through grass.
            subjects = _subjects(governor) if link.split()[0] in _PLACES_OF_SUBJECTS else []
            heads += [child for child in objects if child.i < noun.i] or subjects
        # `playing in the sand at the beach` shows sand at a beach.
        before = noun.doc[max(noun.head.i - 1, 0)]
        if before.dep_ == "pobj" and before.lower_ not in link.split():
            heads.append(before)
    for head in heads:
        if head.pos_ in (*NOUNS, "VERB"):
            yield linked(_word(head), link, noun.lower_)


def _preposition(token: Token) -> tuple[str, Token]:
    """A preposition in full, such as `in front of`, and the word that it depends on."""
    head = token.head
    if token.lower_ == "of" and head.lower_ in ("front", "top") and head.dep_ == "pobj":
        return f"{head.head.lower_} {head.lower_} of", head.head.head
    if head.lower_ in ("next", "close", "out", "inside", "outside") and head.i == token.i - 1:
        return f"{head.lower_} {token.lower_}", head.head
    return token.lower_, head


def _subjects(verb: Token) -> list[Token]:
    subjects = [child for child in verb.children if child.dep_ in ("nsubj", "nsubjpass")]
    if verb.dep_ in ("acl", "relcl"):
        subjects = [noun for noun in subjects if noun.pos_ != "PRON"] or [verb.head]
    elif not subjects and verb.dep_ in ("conj", "advcl"):
        return _subjects(verb.head)
    return [_members(noun) for noun in subjects if noun.pos_ in NOUNS]


def _members(noun: Token) -> Token:
    if singular(noun.lower_) not in COLLECTIVES:
        return noun
    inner = (member for of in noun.rights if of.lower_ == "of" for member in of.rights)
    return next((member for member in inner if member.pos_ in NOUNS), noun)


def _word(token: Token) -> str:
    """Finite verbs take their -ing form, so that `dog runs` and `dogs ran` are one concept."""
    finite = token.tag_ in ("VB", "VBD", "VBP", "VBZ") and is_content(token.lower_)
    return _gerund(token.lower_) if finite else token.lower_


@lru_cache(maxsize=10_000)
def _gerund(verb: str) -> str:
    base = base_form(verb)
    if not is_content(base):
        return base
    stems = (base + base[-1], base.removesuffix("e"), base, base.removesuffix("ie") + "y")
    forms = [stem + "ing" for stem in stems]
    return next((form for form in forms if base_form(form) == base), forms[1])

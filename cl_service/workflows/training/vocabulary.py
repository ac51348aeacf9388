"""A collection's labels, gathered into the concepts that they can teach."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array

from cl_service.arrays import Ints
from cl_service.sources.text.english import AUDIENCES
from cl_service.sources.text.labels import stem
from cl_service.sources.text.words import is_description
from cl_service.store.database import Database
from cl_service.store.ingest import labels
from cl_service.store.judging import judgements
from cl_service.store.training import concepts, selections
from cl_service.store.vectors import duplicates, matrix
from cl_service.store.vectors.matrix import Matrix
from cl_service.workflows.training import rules
from cl_service.workflows.training.options import TrainOptions

# A phrase adds nothing to a noun if it has this share of its pictures, under so many captions.
_NEARLY_ALL, _CAPTIONS = 0.9, 5
_AUDIENCES = frozenset(map(stem, AUDIENCES))
_LARGEST_SHOOT = 200
_LARGEST_SHOOT_SHARE = 0.1


@dataclass(frozen=True)
class Term:
    """The labels that count as one concept."""

    stem: str
    name: str
    kind: str
    labels: list[str]
    implied: list[str] = field(default_factory=list)
    """Phrases that add nothing to it, such as `men's tie` where all ties are men's."""


@dataclass(frozen=True)
class Vocabulary:
    """P distinct pictures that are labelled or judged, and the L terms on enough of them."""

    stored: Matrix
    rows: Ints
    """(P,) each picture's first row of `stored`, ascending."""
    picture_of_row: Ints
    """For each row of `stored`, its picture, or -1 if nothing is said of it."""
    items: Ints
    """For each row of `stored`, a number that its key's images share."""
    near_duplicates: Ints
    """For each row of `stored`, a number that its near-duplicates share."""
    terms: list[Term]
    labels: csc_array
    """(P, L) bool."""
    judgements: csc_array
    """(P, L) int8: 1 for present, -1 for absent."""

    def carriers(self, column: int) -> Ints:
        """The pictures that carry a term."""
        start, stop = self.labels.indptr[column : column + 2]
        return self.labels.indices[start:stop]  # type: ignore[no-any-return]

    def fingerprints(self, pictures: Ints) -> Ints:
        return self.stored.fingerprints[self.rows[pictures]]


def gather(database: Database, collection_id: int, options: TrainOptions) -> Vocabulary:
    stored = matrix.load(database, collection_id)
    table = labels.of_collection(database, collection_id)
    table = table.filter(stored.rows_of(table["image_id"]) >= 0)
    table_rows = stored.rows_of(table["image_id"])
    _, firsts, contents = np.unique(stored.fingerprints, return_index=True, return_inverse=True)
    first_row = firsts[contents]

    spellings, kinds, owners, spelling_ids = _flatten(table)
    existing = concepts.states(database, collection_id)
    curated = rules.load(database, collection_id)
    heads = map(curated.concept_of, spellings)
    stems = [None if head in curated.hidden else head for head in heads]
    # `select --replace` put these in place of the labels' own concepts.
    taken = {key for key, state in existing.items() if state.kind == selections.KIND}
    column_of = {key: n for n, key in enumerate(sorted(set(filter(None, stems)) - taken))}
    spelling_columns = np.array([column_of.get(key or "", -1) for key in stems], np.int32)

    shape = (len(first_row), len(column_of))
    columns = spelling_columns[spelling_ids]
    label_rows = first_row[table_rows][owners]
    carried = _sparse(True, label_rows[columns >= 0], columns[columns >= 0], shape)
    judged = _judgements(database, collection_id, stored, first_row, column_of)

    rows = np.union1d(np.flatnonzero(np.bincount(label_rows)), judged.indices)
    sizes = np.diff((carried + (judged > 0)).indptr)
    # Labels take over a concept that a person made only once they could teach it by themselves.
    for key, state in existing.items():
        if key in column_of and state.kind not in concepts.LABEL_KINDS:
            sizes[column_of[key]] = np.diff(carried.indptr[column_of[key] :][:2])[0]
    kept = np.flatnonzero(sizes >= options.fewest_images(len(rows)))
    picture_of_row = np.full(len(first_row), -1)
    picture_of_row[rows] = np.arange(len(rows))

    uses: dict[int, list[int]] = defaultdict(list)
    for spelling in np.flatnonzero(np.isin(spelling_columns, kept)).tolist():
        uses[spelling_columns[spelling]].append(spelling)
    counts = np.bincount(spelling_ids, minlength=len(spellings))
    terms = {}
    for column in kept.tolist():
        key = str(stems[uses[column][0]])
        names: Counter[str] = Counter()
        by_kind: Counter[str] = Counter()
        for spelling in uses[column]:
            names[curated.spelling(spellings[spelling])] += counts[spelling]
            by_kind[kinds[spelling]] += counts[spelling]
        name = existing[key].name if key in existing else min(names, key=lambda n: (-names[n], n))
        used = sorted({spellings[spelling] for spelling in uses[column]})
        terms[column] = Term(key, name, by_kind.most_common(1)[0][0], used)
    settled = {key for key, state in existing.items() if state.active} | curated.names.keys()
    for column, word in _needless_phrases(terms, carried, settled).items():
        terms[word].implied.extend(terms.pop(column).labels)
    kept = np.array(list(terms), int)

    items = -1 - np.arange(len(first_row))
    items[table_rows] = _encoded(table["key"]).indices
    return Vocabulary(
        stored,
        rows,
        picture_of_row[first_row],
        items,
        _near_duplicates(database, collection_id, stored),
        list(terms.values()),
        *(_select(whole, kept, picture_of_row, len(rows)) for whole in (carried, judged)),
    )


def _flatten(table: pa.Table) -> tuple[list[str], list[str], Ints, Ints]:
    """The distinct spellings with their kinds; and each use of one, as table row and spelling."""
    spellings: list[str] = []
    kinds: list[str] = []
    owners, spelling_ids = [], []
    for column, kind in labels.KINDS.items():
        encoded = _encoded(pc.list_flatten(table[column]))
        lengths = pc.list_value_length(table[column]).fill_null(0).to_numpy()
        owners.append(np.repeat(np.arange(len(table), dtype=np.int32), lengths))
        spelling_ids.append(encoded.indices.to_numpy() + len(spellings))
        spellings += encoded.dictionary.to_pylist()
        kinds += [kind] * len(encoded.dictionary)
    return spellings, kinds, np.concatenate(owners), np.concatenate(spelling_ids)


def _encoded(texts: pa.ChunkedArray) -> pa.DictionaryArray:
    return texts.cast(pa.large_string()).combine_chunks().dictionary_encode()


def _needless_phrases(
    terms: dict[int, Term], carried: csc_array, settled: set[str]
) -> dict[int, int]:
    """The columns of phrases that only describe what their noun always is, with the noun's."""
    column_of = {term.stem: column for column, term in terms.items()}
    sizes = np.diff(carried.indptr)
    needless = {}
    for column, term in terms.items():
        first, _, rest = term.name.partition(" ")
        noun = column_of.get(stem(rest))
        if term.kind != "phrase" or term.stem in settled or noun is None:
            continue
        describes = is_description(first) or stem(first) in _AUDIENCES
        if describes and sizes[column] >= _NEARLY_ALL * sizes[noun]:
            needless[column] = noun
    if needless:
        # One caption on many pictures says nothing of the noun. Equal labels give equal marks.
        marks = carried @ np.random.default_rng(0).random(carried.shape[1])
        varied = {n for n in needless if len(set(marks[carried[:, [n]].indices])) >= _CAPTIONS}
        needless = {column: noun for column, noun in needless.items() if column in varied}
    return {column: noun for column, noun in needless.items() if noun not in needless}


def _judgements(
    database: Database,
    collection_id: int,
    stored: Matrix,
    first_row: Ints,
    column_of: dict[str, int],
) -> csc_array:
    said = [j for j in judgements.of_collection(database, collection_id) if j.stem in column_of]
    # Of several judgements of one picture, the latest counts.
    latest = {
        (first_row[row], column_of[judgement.stem]): 1 if judgement.present else -1
        for judgement, row in zip(said, stored.rows_of([j.image_id for j in said]), strict=True)
        if row >= 0
    }
    rows, columns = np.array(list(latest), int).reshape(-1, 2).T
    values = np.array(list(latest.values()), np.int8)
    return _sparse(values, rows, columns, (len(first_row), len(column_of)))


def _near_duplicates(database: Database, collection_id: int, stored: Matrix) -> Ints:
    members, group_ids = duplicates.of_collection(database, collection_id)
    rows = stored.rows_of(members)
    groups = stored.image_ids.copy()
    rows, group_ids = rows[rows >= 0], group_ids[rows >= 0]
    # In a uniform collection (icons, scans, renders) likeness chains a whole class together. That
    # is a look and not a photo shoot, and holding it out whole would leave nothing to learn from.
    firsts = np.unique(stored.fingerprints[rows], return_index=True)[1]
    distinct, pictures = np.unique(group_ids[firsts], return_counts=True)
    largest = min(_LARGEST_SHOOT, _LARGEST_SHOOT_SHARE * len(groups))
    shoots = ~np.isin(group_ids, distinct[pictures > largest])
    groups[rows[shoots]] = group_ids[shoots]
    return groups


def _sparse(values: bool | Ints, rows: Ints, columns: Ints, shape: tuple[int, int]) -> csc_array:
    return csc_array((np.broadcast_to(values, len(rows)), (rows, columns)), shape=shape)


def _select(whole: csc_array, columns: Ints, picture_of_row: Ints, pictures: int) -> csc_array:
    """Some columns, with rows numbered by picture."""
    part = whole[:, columns]
    indices = picture_of_row[part.indices].astype(part.indices.dtype)
    return csc_array((part.data, indices, part.indptr), shape=(pictures, len(columns)))

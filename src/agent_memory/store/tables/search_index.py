"""The search index as PostgreSQL tables, which each write keeps in step.

Both repeat what a selection filters on, so that a retriever is one scan of an index, over the selected rows alone.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import exists, literal_column
from sqlalchemy.engine.default import DefaultDialect

from agent_memory.common.terms import MAX_COUNT
from agent_memory.domain.filters import NEVER, Above, Selection
from agent_memory.domain.indexing import terms_of, with_vectors
from agent_memory.domain.memory import Memory
from agent_memory.store.schema import memories
from agent_memory.store.tables.access_keys import AccessKeyRows
from agent_memory.store.tables.conditions import in_sql
from agent_memory.store.tables.memories import decode, in_batches
from agent_memory.store.tables.rows import Rows
from agent_memory.store.tables.vectors import Vectors

# How many passages are compared in full, after a rough ranking by the signs of their coordinates.
_SHORTLIST = 400
# Each document has a posting for the empty term, which gives the number of rows and their mean length.
_EVERY_ROW = ""

_DIALECT = DefaultDialect(paramstyle="pyformat")
_FILTERED = "number, access_key, status, valid_until"
_POST = f"""
INSERT INTO postings (term, count, length, {_FILTERED})
SELECT term, count, length, number, new.key, status, coalesce(valid_until, {NEVER})
FROM unnest(%s::bigint[], %s::bigint[], %s::text[], %s::int[], %s::int[]) AS new (number, key, term, count, length)
JOIN memories USING (number)
"""
_ADD_PASSAGES = f"""
INSERT INTO passages (space, position, signs, embedding, {_FILTERED})
SELECT space, position, binary_quantize(embedding), embedding,
  number, new.key, status, coalesce(valid_until, {NEVER})
FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::int[], %s::text[]::halfvec[])
  AS new (number, key, space, position, embedding)
JOIN memories USING (number)
"""
# Each term's score is a whole number, so that the order in which they are added cannot break a tie.
_BY_TEXT = """
WITH totals AS MATERIALIZED (
  SELECT count(*)::float8 AS n, greatest(sum(length), 1)::float8 / greatest(count(*), 1) AS mean
  FROM postings AS indexed WHERE term = '' AND {selected}
)
SELECT number, sum(gain)::bigint AS score
FROM totals, unnest(%(terms)s::text[]) AS asked (term), LATERAL (
  SELECT number, access_key,
    (1e6::float8 * ln(1 + (n - count(*) OVER () + 0.5::float8) / (count(*) OVER () + 0.5::float8))
    * count / (count + %(k1)s * (1 - %(b)s + %(b)s * length / mean)))::bigint AS gain
  FROM postings AS indexed WHERE term = asked.term AND {selected}
) AS gains
GROUP BY number, access_key ORDER BY score DESC, number DESC LIMIT %(limit)s
"""
_BY_VECTOR = """
WITH shortlist AS (
  SELECT number, position FROM passages AS indexed WHERE space = %(space)s AND {selected}
  ORDER BY signs <~> %(signs)s::varbit, number DESC, position LIMIT %(shortlist)s
)
SELECT number, 1 - min(embedding <=> %(vector)s::halfvec) AS cosine
FROM shortlist, LATERAL (
  SELECT embedding FROM passages
  WHERE (number, space, position) = (shortlist.number, %(space)s, shortlist.position) LIMIT 1
) AS whole
GROUP BY number ORDER BY cosine DESC, number DESC LIMIT %(limit)s
"""

Statement = tuple[str, dict[str, Any]]


def by_text(words: Sequence[str], selection: Selection, limit: int, k1: float, b: float) -> Statement:
    """The SQL of a full-text search by BM25, with statistics from the selected rows alone."""
    return _over(_BY_TEXT, selection, terms=list(words), limit=limit, k1=k1, b=b)


def by_vector(model: str, vector: Vectors, selection: Selection, limit: int) -> Statement:
    signs = ((vector > 0).astype(np.uint8) + ord("0")).tobytes().decode()
    query = {"space": _space(model, len(vector)), "signs": signs, "vector": _literal(vector)}
    return _over(_BY_VECTOR, selection, **query, shortlist=_SHORTLIST, limit=limit)


class SearchIndexRows(Rows):
    def ranking(self, statement: Statement) -> list[tuple[int, float]]:
        return [(number, score) for number, score in self._db.exec_driver_sql(*statement).all()]

    def highest_key(self) -> int:
        query = "SELECT coalesce(max(number), 0) FROM access_keys WHERE subject IS NULL"
        return int(self._db.exec_driver_sql(query).scalar_one())

    def post(self, ids: Iterable[str]) -> None:
        query = "SELECT number, access_key, record FROM memories WHERE id = ANY(%s)"
        for batch in in_batches(list(ids)):
            self._clear("postings", batch)
            rows = []
            for number, first_key, record in self._db.exec_driver_sql(query, (batch,)).all():
                for key, document, _ in self._documents(first_key, decode(record), None):
                    words = terms_of(document)
                    rows += [
                        (number, key, word, min(count, MAX_COUNT), len(words))
                        for word, count in Counter([_EVERY_ROW, *words]).items()
                    ]
            self._insert(_POST, rows)

    def add_passages(self, ids: Iterable[str]) -> None:
        query = """SELECT number, access_key, record, model, dimensions, data
            FROM memories JOIN vectors ON memory_id = id WHERE id = ANY(%s)"""
        for batch in in_batches(list(ids)):
            self._clear("passages", batch)
            rows = []
            for number, first_key, record, model, dimensions, data in self._db.exec_driver_sql(query, (batch,)).all():
                vectors = np.frombuffer(data, "<f4").reshape(-1, dimensions)
                documents = self._documents(first_key, decode(record), vectors)
                keyed = ((key, passage) for key, _, some in documents if some is not None for passage in some)
                rows += [
                    (number, key, _space(model, dimensions), position, _literal(passage))
                    for position, (key, passage) in enumerate(keyed)
                ]
            self._insert(_ADD_PASSAGES, rows)

    def _documents(
        self, first_key: int, memory: Memory, vectors: Vectors | None
    ) -> list[tuple[int, Memory, Vectors | None]]:
        """A memory's documents, each with the number of its access key, and its vectors."""
        first, *parts = with_vectors(memory, vectors)
        return [(first_key, *first), *((AccessKeyRows(self._db).number(part.key), part, some) for part, some in parts)]

    def _clear(self, table: str, ids: Sequence[str]) -> None:
        numbers = "ARRAY(SELECT number FROM memories WHERE id = ANY(%s))"
        self._db.exec_driver_sql(f"DELETE FROM {table} WHERE number = ANY({numbers})", (ids,))

    def _insert(self, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            self._db.exec_driver_sql(statement, tuple(map(list, zip(*rows, strict=True))))


def _over(query: str, selection: Selection, **values: Any) -> Statement:
    admitted = "access_key = ANY(%(keys)s::bigint[])"
    conditions = [f"({admitted} OR number = ANY(%(also)s::bigint[]))" if selection.also else admitted]
    conditions.append("status = ANY(%(statuses)s::text[])")
    on_the_memory = []
    for at, condition in enumerate(selection.conditions):
        if isinstance(condition, Above) and condition.column in _FILTERED.split(", "):
            conditions.append(f"{condition.column} > %(bound{at})s")
            values[f"bound{at}"] = condition.value
        else:
            on_the_memory.append(in_sql(condition))
    if on_the_memory:
        is_its_memory = memories.c.number == literal_column("indexed.number")
        compiled = exists().where(is_its_memory, *on_the_memory).compile(dialect=_DIALECT)
        conditions.append(str(compiled))
        values |= compiled.params
    arrays = {name: _array(getattr(selection, name)) for name in ("keys", "also", "statuses")}
    return query.format(selected=" AND ".join(conditions)), values | arrays


def _array(values: Iterable[object]) -> str:
    return "{" + ",".join(map(str, values)) + "}"


def _literal(vector: Vectors) -> str:
    return "[" + ("%.5g," * len(vector) % tuple(vector.tolist()))[:-1] + "]"


def _space(model: str, dimensions: int) -> int:
    """A number that stands for a model and a vector size. Only vectors with the same number are compared."""
    return zlib.crc32(model.encode()) << 16 | dimensions

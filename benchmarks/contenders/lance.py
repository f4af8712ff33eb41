"""LanceDB's hybrid search, with indexes on the text and the team.

`lance:indexed` has one on the vectors too, and `lance:deep` fuses 50 hits of each retriever instead of ten.
"""

from datetime import timedelta

import lancedb
import pyarrow
from lancedb.index import FTS, Bitmap, IvfSq


class Store:
    def __init__(self, home, variant=None):
        # Without this interval, LanceDB does not see another process's writes.
        self._database = lancedb.connect(home, read_consistency_interval=timedelta(0))
        self._is_indexed, self._depth = variant == "indexed", 50 if variant == "deep" else 10
        if self._database.list_tables().tables:
            self._table = self._database.open_table("memories")

    def fill(self, texts, vectors):
        self._table = self._database.create_table("memories", _rows(range(len(texts)), texts, vectors))
        self._table.create_index("text", config=FTS())
        self._table.create_index("team", config=Bitmap())
        if self._is_indexed:
            self._table.create_index("vector", config=IvfSq(distance_type="cosine"))

    def search(self, text, vector, team):
        return _top_ten(self._table.search(query_type="hybrid").vector(vector).text(text).limit(self._depth), team)

    def nearest(self, vector, team):
        return _top_ten(self._table.search(vector).limit(10), team)

    def write(self, text, vector):
        self._table.add(_rows([0], [text], vector[None]))


def _rows(numbers, texts, vectors):
    vector = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return pyarrow.table({"row": numbers, "team": [each % 100 for each in numbers], "text": texts, "vector": vector})


def _top_ten(query, team):
    query = query.distance_type("cosine").select(["row", "text"])
    query = query if team is None else query.where(f"team = {team}", prefilter=True)
    return query.to_arrow()["row"].to_pylist()[:10]

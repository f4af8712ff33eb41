"""Chroma, embedded and persistent. It searches by vector alone: its hybrid search is not in the local client."""

import uuid

import chromadb


class Store:
    def __init__(self, home):
        client = chromadb.PersistentClient(home, chromadb.Settings(anonymized_telemetry=False))
        self._rows = client.get_or_create_collection(
            "memories", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
        )

    def fill(self, texts, vectors):
        for start in range(0, len(texts), 5000):
            rows = range(start, min(start + 5000, len(texts)))
            teams = [{"team": row % 100} for row in rows]
            self._rows.add(list(map(str, rows)), vectors[rows], teams, texts[start : rows.stop])

    def search(self, _text, vector, team):
        found = self._rows.query(vector[None], n_results=10, where=None if team is None else {"team": team})
        return list(map(int, found["ids"][0]))

    def write(self, text, vector):
        self._rows.add(uuid.uuid4().hex, vector[None], {"team": 0}, text)

"""mem0 as it installs, on its local Qdrant, with `infer=False` so that no language model runs.

It searches by vector alone: its keyword boost needs extras and further models.
"""

from mem0 import Memory


class Store:
    def __init__(self, home):
        unused = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:0"}}
        qdrant = {"path": str(home / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(home / "history.db"),
                "embedder": unused,
                "llm": unused,
            }
        )
        self._memory.embedding_model.embed = lambda *_, **__: self._vector

    def fill(self, texts, vectors, users=None):
        # Qdrant syncs each point to disk, which is slow. Turn that off for the process that fills the store.
        for collection in self._memory.vector_store.client._client.collections.values():
            collection.storage.storage.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
        payloads = [
            {"data": text, "user_id": users[row] if users else "all", "team": row % 100}
            for row, text in enumerate(texts)
        ]
        self._memory.vector_store.insert(vectors.tolist(), payloads)

    def search(self, text, vector, team):
        self._vector = vector.tolist()
        filters = {"user_id": "all"} | ({} if team is None else {"team": team})
        return [int(each["id"]) for each in self._memory.search(text, filters=filters, top_k=10)["results"]]

    def search_of(self, user, text, vector):
        self._vector = vector.tolist()
        return self._memory.search(text, filters={"user_id": user}, top_k=10)["results"]

    def write(self, text, vector):
        self._vector = vector.tolist()
        self._memory.add(text, user_id="all", metadata={"team": 0}, infer=False)

"""Ranks memories for a query: the embedder, the full-text and vector retrievers, fusion and reranking."""

"""Embedders, the two retrievers, and their fusion."""

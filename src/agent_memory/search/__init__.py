"""Embedders, the two lanes, and their fusion."""

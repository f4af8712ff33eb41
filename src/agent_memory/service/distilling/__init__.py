"""Distilling: a model proposes lasting notes from finished conversations, and their owners decide."""

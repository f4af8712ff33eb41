"""Imports from mem0."""

"""Mirrors a folder of Markdown into notes."""

"""Imports Claude Code's memory files."""

"""Checks on what is written. They give reasons to hold a memory for review, and never refuse it."""

"""The tools for moving in and out: importers, backfill, evaluation, copy and the archive."""

"""Moves memories in and out: importers, supersession backfill, recall evaluation, server copy and archives."""

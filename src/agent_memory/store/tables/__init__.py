"""The queries, in one module for each group of tables."""

"""The console's pages. Each module lists its paths in `PAGES`."""

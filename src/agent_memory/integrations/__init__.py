"""Adapters for agent frameworks. Each adapter needs the package's extra of the same name."""

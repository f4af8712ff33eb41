"""Measures the product against its targets. docs/benchmarks.md has the method and the current figures."""

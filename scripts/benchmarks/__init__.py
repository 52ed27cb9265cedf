"""Benchmarks that print the figures in docs/figures.md."""

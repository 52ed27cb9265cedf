"""Corpus loaders, and the seeded problem generators for training and benchmarks."""

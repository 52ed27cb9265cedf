"""Normalization, tokenization and n-gram extraction. This package does not depend on the store."""

"""Splits, metrics, cross-validation and grid search, shared by every method."""

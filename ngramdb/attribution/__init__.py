"""Verdicts on questioned texts, and the evidence for them. Nothing here draws or prints."""

"""Analyses without candidate authors: neighbors, clusters, pair verification and change points."""

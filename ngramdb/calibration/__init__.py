"""Calibration, which turns scores into probabilities and likelihood ratios."""

"""Reproduces the two papers' tables."""

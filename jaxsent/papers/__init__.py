"""Reproduces the papers' tables, and builds the bundled model."""

"""Predictions to themes, quotes and differences between groups."""

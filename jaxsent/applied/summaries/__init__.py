"""Turns predictions into themes, quotes and differences between groups."""

"""Saved models, and inputs to scored phrases."""

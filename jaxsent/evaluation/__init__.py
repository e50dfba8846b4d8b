"""Metrics and probes of a trained model."""

"""Measures trained models: metrics, probes, comparisons and significance tests."""

"""Configs, `train`, `sweep`, work directories, `evaluate` and `compare`."""

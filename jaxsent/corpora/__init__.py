"""Reads files and DataFrames into labelled examples: trees, the treebank, MPQA and tables."""

"""Turns rows, trees, the treebank and MPQA into labelled examples."""

"""Files to examples: trees, the treebank, MPQA and tables."""

"""Files and text to phrases, trees, vocabularies and padded batches, in NumPy on the host."""

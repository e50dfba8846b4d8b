"""Sentences made from frames and by swapping identity terms, to train and to test on."""

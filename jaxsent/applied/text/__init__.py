"""Turns characters into sentences, tokens, vocabularies and word embeddings."""

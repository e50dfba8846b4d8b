"""Characters to sentences, tokens, vocabularies and word vectors."""

"""The files that are read and written: CoNLL-U, entities, pairs, text and score tables."""

"""CoNLL-U and its relatives, as people save them."""

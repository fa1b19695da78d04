"""Which model is best on a treebank, and how sure that is."""

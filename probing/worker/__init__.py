"""Does one task (one model on one treebank) in a process of its own."""

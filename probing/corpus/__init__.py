"""Sentences in and out: read, write, split, download and score treebanks."""

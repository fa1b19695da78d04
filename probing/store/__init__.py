"""The home: treebanks, runs, studies and embeddings on disk."""

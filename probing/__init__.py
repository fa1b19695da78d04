"""treeprobe: which pretrained encoder, and which layer, holds the syntax of your language."""

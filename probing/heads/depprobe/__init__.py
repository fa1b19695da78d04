"""DepProbe: losses, the layer mix, tree decoding."""

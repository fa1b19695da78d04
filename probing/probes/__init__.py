"""DepProbe: losses, training, the layer mix, tree decoding."""

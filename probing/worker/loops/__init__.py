"""For each kind of method, `train` and `predict`; and the vectors that they read."""

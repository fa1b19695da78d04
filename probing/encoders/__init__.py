"""Words to vectors: load a model, align subwords to words, window, pool and cache."""

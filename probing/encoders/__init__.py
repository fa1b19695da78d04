"""Words to vectors: load a model, align pieces to words, window, pool and cache."""

"""Other tasks: UPOS, entities and inference, their classic baselines, and pseudo-perplexity."""

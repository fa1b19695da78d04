"""Where things go in a figure, worked out once for all renderers."""

"""The renderer for LaTeX source."""

"""A whole study as files for a paper: figures, tables, data, provenance and a methods paragraph."""

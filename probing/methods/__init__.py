"""Methods, metrics and recipes, as plain data."""

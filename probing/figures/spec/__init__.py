"""Charts, tables and trees as plain data."""

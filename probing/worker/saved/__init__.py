"""Writing the folder of a saved parser, and parsing with one."""

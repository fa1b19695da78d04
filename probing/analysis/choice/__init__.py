"""Which encoder to take for a parser."""

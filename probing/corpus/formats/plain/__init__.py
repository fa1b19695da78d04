"""Text without annotation: raw, tokenized, or one word a line."""

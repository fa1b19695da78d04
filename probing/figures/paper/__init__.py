"""The renderer for print: matplotlib."""

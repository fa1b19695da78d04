"""What a run gets wrong."""

"""What the home remembers only to save time."""

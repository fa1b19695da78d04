"""Asking what a study should do, and starting it."""

"""Classifiers and baselines for tags, entities and inference."""

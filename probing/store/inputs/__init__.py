"""What studies are given: sentences, and the files of models."""

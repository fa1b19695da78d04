"""What is trained on word vectors, and how its outputs become trees or labels."""

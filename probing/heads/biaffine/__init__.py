"""The biaffine parser, frozen or fine-tuned."""

"""One loop for stacked probes, and one for fine-tuning."""

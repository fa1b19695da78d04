"""Where tasks run: here, detached, or on Slurm; progress, cancel, resume."""

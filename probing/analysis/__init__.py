"""Intervals, rankings, probe-parser agreement and error tables, from the runs in the store."""

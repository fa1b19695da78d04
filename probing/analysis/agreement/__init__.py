"""How well probes predict parsers and the other tasks."""

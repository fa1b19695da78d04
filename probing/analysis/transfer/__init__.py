"""Which other treebank helps: probes trained on each source, and scored on each target."""

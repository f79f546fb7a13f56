"""Search spaces: their nodes, the walk that turns answers into a candidate, and the YAML form."""

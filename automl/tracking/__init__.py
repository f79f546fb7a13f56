"""The mirror of a search in MLflow."""

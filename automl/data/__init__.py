"""From a table of cells to a dataset and its folds."""

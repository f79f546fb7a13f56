"""Views of a search, with no modelling in them."""

"""Fitting and validating any candidate: preprocessing, slots, shared decompositions and their cache."""

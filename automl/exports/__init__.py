"""A calibration in forms that other software reads."""

"""Views of a calibration, a validation or a control chart, with no statistics in them."""

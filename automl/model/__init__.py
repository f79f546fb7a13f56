"""The fitted calibration: prediction, intervals, the domain check and the file."""

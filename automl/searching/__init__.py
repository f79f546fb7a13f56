"""The loop that joins drivers, execution, selection and tracking."""

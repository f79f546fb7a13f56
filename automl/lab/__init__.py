"""What a lab does with a model: look inside it, evaluate, monitor, refit and transfer it, and choose samples for it."""

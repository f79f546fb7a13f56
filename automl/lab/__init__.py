"""What a lab does with a model that it has: evaluate, refit and transfer."""

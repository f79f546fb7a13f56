"""Assembling blocks into networks, and the one trainer. Most of its modules import torch."""

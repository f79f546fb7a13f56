"""Assembling blocks into networks, and the one trainer. Its modules import torch."""

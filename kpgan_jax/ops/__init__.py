"""Tuned kernels and their gradients, kept apart so that the models read like the papers."""

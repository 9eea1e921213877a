"""Searches over a step function. They know no model."""

"""Workdirs and their Orbax checkpoints."""

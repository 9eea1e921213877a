"""Workdirs, their Orbax checkpoints, exports, and the migrations that keep older ones readable."""

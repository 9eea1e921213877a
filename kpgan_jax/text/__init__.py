"""Tokens, stems and phrase matching: one rule for data, rewards and scores. Imports no JAX."""

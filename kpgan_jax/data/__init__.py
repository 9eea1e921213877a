"""Readers, duplicate removal, vocabulary and batches. Imports no JAX."""

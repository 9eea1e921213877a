"""Metrics, protocols and reports. Imports no JAX."""

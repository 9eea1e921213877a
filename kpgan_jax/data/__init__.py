"""Documents, and the corpora, batches and schedules that they become. Imports no JAX."""

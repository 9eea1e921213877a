"""From a run's DATA to the corpora that it trains and validates on. Imports no JAX."""

"""The page on one run that `kpgan-report` writes."""

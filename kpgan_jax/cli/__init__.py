"""The binaries: the only place where flags exist."""

"""A reader and a writer for each file format, and the step from a record to a document. Imports no JAX."""

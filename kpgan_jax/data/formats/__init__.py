"""One module per family of file formats. Each yields records of fields, with the words that name their place."""

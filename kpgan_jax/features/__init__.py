"""What the encoder reads: its vocabulary, a lexicon's counts, the nearest documents and a frozen BERT."""

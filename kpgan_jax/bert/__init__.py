"""Loads a pretrained BERT, makes its word pieces and runs it over many passages."""

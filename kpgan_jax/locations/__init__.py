"""Which files a DATA argument names: paths, globs, folders of splits and Hub data sets. Imports no JAX."""

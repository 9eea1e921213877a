"""The endings of the files that are read."""

PLAIN_ENDINGS = ("txt", "md")
ENDINGS = (
    *PLAIN_ENDINGS,
    "jsonl",
    "ndjson",
    "json",
    "csv",
    "tsv",
    "parquet",
    "xlsx",
    "xlsm",
    "xls",
    "ods",
    "bib",
    "bibtex",
    "ris",
    "enw",
    "ciw",
    "nbib",
    "xml",
)

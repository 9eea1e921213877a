"""From a document to its keyphrases: generate, vote, rescore, calibrate, select and spell."""

"""Files, encodings and pickles."""

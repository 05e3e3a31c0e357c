"""Files other than delimited text."""

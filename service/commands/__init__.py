"""`linclf train`, `evaluate` and `predict`, which work on files with no server."""

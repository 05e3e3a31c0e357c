"""Long-running work: its record, its queue, and the worker that holds its lease."""

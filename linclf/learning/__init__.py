"""The learning rules, on plain arrays."""

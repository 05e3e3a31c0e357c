"""The record of long-running work."""

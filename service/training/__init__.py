"""Asking for training, and the worker that does it."""

"""Prediction, in every format."""

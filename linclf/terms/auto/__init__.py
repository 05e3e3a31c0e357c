"""Chooses curves, pairs and their penalties from the training rows. It needs numba."""

"""A trained model: its decision, its explanations and its files."""

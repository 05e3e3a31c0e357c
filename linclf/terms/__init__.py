"""From the values of inputs to the columns that a model weighs."""

"""A column as a model reads it. An input is the only reader of its cells, by every route."""

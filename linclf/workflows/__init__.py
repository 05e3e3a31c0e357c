"""What users do with tables and models: train, judge, tune and update."""

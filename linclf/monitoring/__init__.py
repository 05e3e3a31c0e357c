"""What a model is asked, counted and set beside what it was trained on."""

"""What a model is told, and how that is made to fit."""

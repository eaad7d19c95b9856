"""What an agent did and said that deserves a look. No model is asked, and all of it is inferred."""

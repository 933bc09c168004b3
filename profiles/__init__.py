"""What the person has written down about how they decide."""

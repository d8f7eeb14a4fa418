"""What the results of every kind of analysis have in common."""

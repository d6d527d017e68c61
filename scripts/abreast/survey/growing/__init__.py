"""Searches for a larger input on which the sides draw apart, and makes a case of it."""

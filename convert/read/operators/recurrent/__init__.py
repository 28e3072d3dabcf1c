"""Operators that repeat for each step of a sequence, or keep state between runs."""

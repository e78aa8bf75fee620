"""Linear algebra with proved error bounds."""

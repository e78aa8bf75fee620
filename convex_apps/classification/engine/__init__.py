"""The native solvers of the classifiers."""

"""The semidefinite relaxation of max-cut."""

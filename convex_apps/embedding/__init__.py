"""Semidefinite embedding, also known as maximum variance unfolding."""

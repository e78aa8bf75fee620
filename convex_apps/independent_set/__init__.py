"""Relaxations of the heaviest independent set: two linear programs, Lovász's theta and Schrijver's theta prime."""

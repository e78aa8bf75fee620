"""Our solvers beside their peers, in one run, with every answer graded by our certifier."""

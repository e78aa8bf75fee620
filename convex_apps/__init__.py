"""Applications of convex optimization as CVXPY models, with proved duality certificates.

Names load on first use, so that each task imports only what it needs. They are listed in `__init__.pyi`,
which serves type checkers and the loader alike.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

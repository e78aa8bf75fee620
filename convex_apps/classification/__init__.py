"""Support vector machines and the norm-ball classifier."""

from convex_apps.classification import kernels as kernels

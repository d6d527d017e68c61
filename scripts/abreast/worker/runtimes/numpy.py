"""NumPy, whose arrays and generator the plain runtime already knows once it is imported."""

import numpy.random  # noqa: F401

from .python import Runtime

RUNTIME = Runtime

"""Compositional sentiment analysis in JAX.

The names here are the public interface, which later releases keep. Submodules are not part of it.
Each is imported on first use, so that predicting does not pay for the optimisers.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Compositional sentiment analysis in JAX.

The names here are the public interface, which later releases keep. Of the submodules, only
`jaxsent.sklearn` is part of it. Each is imported on first use, so that predicting does not pay for
the optimisers.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("sklearn")  # It needs an extra, which `import *` must not.

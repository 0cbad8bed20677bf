"""HOG and deep features, their pyramid over scale, the scan of a filter bank across it, and SAM."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

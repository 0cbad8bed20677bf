"""Help with labelling: proposals, pose completion, masks, learning from a few labels, and choosing video frames."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

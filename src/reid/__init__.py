"""Person re-identification at low resolution. Each name is imported on first use, and scoring needs no torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

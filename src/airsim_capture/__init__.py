"""Labelled drone views of people. Each name below is imported on first use, which keeps start-up quick."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

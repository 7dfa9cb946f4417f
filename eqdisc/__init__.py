"""Turn a table of measurements into a short equation with physical units.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that
``eqdisc --help`` does not wait for SymPy, SciPy and Pint.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""An expression with constants to be fitted, and what its structure says about them."""

from eqdisc.model.anatomy import Anatomy, anatomy_of
from eqdisc.model.model import Model, Restriction

__all__ = ["Anatomy", "Model", "Restriction", "anatomy_of"]

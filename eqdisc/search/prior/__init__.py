"""Which forms are likely: the known laws, and the prices of the parts of free forms."""

from eqdisc.search.prior.catalogue import laws
from eqdisc.search.prior.kinds import kind_of
from eqdisc.search.prior.known_law import KnownLaw

__all__ = ["KnownLaw", "kind_of", "laws"]

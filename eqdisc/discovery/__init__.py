"""Proposes libraries and left-hand sides, for static laws and for dynamics."""

from eqdisc.discovery.static import discover

__all__ = ["discover"]

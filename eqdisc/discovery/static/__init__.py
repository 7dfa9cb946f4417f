"""Finds a static law: a search over expressions, guided by units."""

from eqdisc.discovery.static.api import discover

__all__ = ["discover"]

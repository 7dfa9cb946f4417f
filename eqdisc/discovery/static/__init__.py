"""Finds a static law: a search over expressions, guided by units."""

from .api import discover

__all__ = ["discover"]

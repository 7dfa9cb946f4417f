"""Partial differential equations from fields."""

from eqdisc.discovery.fields.api import discover_pde
from eqdisc.discovery.fields.record import residual_field

__all__ = ["discover_pde", "residual_field"]

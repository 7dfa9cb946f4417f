"""The same equation in other units or in none, and the groups that have none."""

from eqdisc.scaling.conversion import convert_units
from eqdisc.scaling.groups import dimensionless_groups
from eqdisc.scaling.reference import dimensionalize, nondimensionalize

__all__ = ["convert_units", "dimensionalize", "dimensionless_groups", "nondimensionalize"]

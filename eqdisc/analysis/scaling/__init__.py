"""The same equation in other units or in none, and the groups that have none."""

from eqdisc.analysis.scaling.conversion import convert_units
from eqdisc.analysis.scaling.groups import dimensionless_groups
from eqdisc.analysis.scaling.reference import dimensionalize, nondimensionalize

__all__ = ["convert_units", "dimensionalize", "dimensionless_groups", "nondimensionalize"]

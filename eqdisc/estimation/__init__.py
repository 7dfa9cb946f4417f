"""From a model, an observation and what is assumed of the noise to a `Fit`."""

from eqdisc.estimation.covariance import Covariance, Tally
from eqdisc.estimation.evidence import evidence
from eqdisc.estimation.fit import Fit, estimate
from eqdisc.estimation.groups.errors import in_panel
from eqdisc.estimation.groups.fit import GroupFit, Opening, estimate_groups
from eqdisc.estimation.groups.problem import Groups
from eqdisc.estimation.groups.sharing import SharingChoice, joint_evidence, likeliest_sharing
from eqdisc.estimation.problem import Estimation, lineariser
from eqdisc.estimation.profile import profile_interval
from eqdisc.estimation.settling import Settled, settle
from eqdisc.estimation.starts import best_constants
from eqdisc.estimation.trial import Assumptions, Errors

__all__ = [
    "Assumptions",
    "Covariance",
    "Errors",
    "Estimation",
    "Fit",
    "GroupFit",
    "Groups",
    "Opening",
    "Settled",
    "SharingChoice",
    "Tally",
    "best_constants",
    "estimate",
    "estimate_groups",
    "evidence",
    "in_panel",
    "joint_evidence",
    "likeliest_sharing",
    "lineariser",
    "profile_interval",
    "settle",
]

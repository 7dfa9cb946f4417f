"""How measurements depart from a law: scatter, a correlated part, input errors and outliers."""

from eqdisc.noise.correlation import Correlation
from eqdisc.noise.inference import Spectra, noise_of
from eqdisc.noise.input_errors import Curve, Nearest, nearest_points
from eqdisc.noise.losses import Loss, robust_roots
from eqdisc.noise.model import Noise, Whitener
from eqdisc.noise.outliers import could_bend, suspects, wild_rows
from eqdisc.noise.residuals import Residuals, robust_deviation
from eqdisc.noise.scatter import Growth, Scatter, positions_of, profile_of, proportional
from eqdisc.noise.spectrum import Bands, Ordering, orderings_of
from eqdisc.noise.uncertainty import ErrorBasis, Uncertainty

__all__ = [
    "Bands",
    "Correlation",
    "Curve",
    "ErrorBasis",
    "Growth",
    "Loss",
    "Nearest",
    "Noise",
    "Ordering",
    "Residuals",
    "Scatter",
    "Spectra",
    "Uncertainty",
    "Whitener",
    "could_bend",
    "nearest_points",
    "noise_of",
    "orderings_of",
    "positions_of",
    "profile_of",
    "proportional",
    "robust_deviation",
    "robust_roots",
    "suspects",
    "wild_rows",
]

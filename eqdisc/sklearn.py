"""eqdisc as a scikit-learn regressor. It needs the ``sklearn`` extra."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

import eqdisc
from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.equations import Equation, System
from eqdisc.errors import EqdiscError, EqdiscWarning
from eqdisc.solvers import Solver
from eqdisc.terms import LibraryLike, polynomial
from eqdisc.units import convert, split_quantity

__all__ = ["EquationRegressor"]


class MissingExtraError(EqdiscError, ImportError):
    """Also an ImportError, which is what code that probes for an extra catches."""


try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise MissingExtraError(
        "eqdisc.sklearn needs scikit-learn 1.6 or newer. "
        "Install it with: pip install 'scikit-learn>=1.6'"
    ) from error


class EquationRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Regression by a short equation in the features.

    Features are named by a DataFrame's columns, whose headers may carry units (``"x [cm]"``), and
    otherwise ``x0``, ``x1``, ... The target is named by its Series or DataFrame, and otherwise
    ``y``, or ``y0``, ``y1``, ... Predictions are plain numbers in the unit that y was given in.

    Args:
        library: The candidate terms; None for a polynomial of ``degree``; or ``"discover"`` to
            search without a library, for at most ``time_limit`` seconds for each target.
        solver: By default the best subset, with its size chosen from the data.
        units: The unit of each feature and target that has none in its name.
        constraints: As for ``eqdisc.fit``, as are ``loss`` and ``seed``.

    Attributes:
        equation_: The fitted ``Equation``, or a ``System`` if y has several columns.

    >>> model = EquationRegressor().fit([[1], [2], [3], [4], [5]], [3, 12, 27, 48, 75])
    >>> print(model.equation_)
    y = 3*x0**2
    """

    def __init__(
        self,
        library: "LibraryLike | None" = None,
        *,
        degree: int = 2,
        solver: Solver | None = None,
        units: Mapping[str, object] | None = None,
        constraints: Sequence[str] | None = None,
        loss: str = "squared",
        time_limit: float = 10.0,
        seed: int = 0,
    ) -> None:
        self.library = library
        self.degree = degree
        self.solver = solver
        self.units = units
        self.constraints = constraints
        self.loss = loss
        self.time_limit = time_limit
        self.seed = seed

    def fit(self, X: Any, y: Any, sigma: Any = None) -> Self:
        """Choose the terms and fit them. ``sigma`` is the standard deviation of each row's y."""
        given_names = y.columns if hasattr(y, "columns") else [getattr(y, "name", None)]
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True)
        outputs = np.asarray(y, dtype=float).reshape(len(X), -1)
        features = [*getattr(self, "feature_names_in_", (f"x{i}" for i in range(X.shape[1])))]
        headers = [*features, *_target_headers(given_names, outputs.shape[1], features)]
        data = Dataset(dict(zip(headers, [*X.T, *outputs.T], strict=True)), self.units)
        inputs, targets = data.names[: len(features)], data.names[len(features) :]
        # A header such as "p [10^5 Pa]" multiplies its numbers as they are read.
        ones = Dataset({header: [1.0] for header in headers}, self.units)
        self._factors = {name: float(ones.values(name)[0]) for name in data.names}
        system = self._fitted(data, inputs, list(targets), sigma)
        self.equation_: Equation | System = system if y.ndim > 1 else system[targets[0]]
        self._inputs = inputs
        self._recorded = {name: data.unit(name) for name in data.names}
        return self

    def predict(self, X: Any) -> Floats:
        """The equation on new rows. One outside the observed range gives an ``EqdiscWarning``."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        units = {name: self._recorded[name] for name in self._inputs}
        data = Dataset(
            {n: x * self._factors[n] for n, x in zip(self._inputs, X.T, strict=True)}, units
        )

        def column(law: Equation) -> Floats:
            values = np.array(law.predict(data).magnitude)
            return convert(values, law.unit, self._recorded[law.target]) / self._factors[law.target]

        if isinstance(self.equation_, Equation):
            return column(self.equation_)
        return np.column_stack([column(law) for law in self.equation_.values()])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². It does not warn of extrapolation, whose effect it measures."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", EqdiscWarning)
            return float(super().score(X, y, sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fitted(
        self, data: Dataset, inputs: Sequence[str], targets: list[str], sigma: Any
    ) -> System:
        sigmas = dict.fromkeys(targets, sigma)
        if np.ndim(sigma) == 2:
            sigmas = dict(zip(targets, np.transpose(sigma), strict=True))
        for name, given in sigmas.items():
            if (
                given is not None
                and not isinstance(given, str)
                and split_quantity(given)[1] is None
            ):
                sigmas[name] = np.multiply(given, self._factors[name])
        if not (isinstance(self.library, str) and self.library == "discover"):
            library = polynomial(inputs, self.degree) if self.library is None else self.library
            options: Any = {"constraints": self.constraints, "loss": self.loss, "seed": self.seed}
            return eqdisc.fit(data, targets, library, self.solver, sigma=sigmas, **options)
        if self.solver is not None or self.constraints or self.loss != "squared":
            raise EqdiscError("library='discover' takes no solver, constraints or loss; omit them.")
        search: Any = {"inputs": inputs, "time_limit": self.time_limit, "seed": self.seed}
        return System(eqdisc.discover(data, name, sigma=sigmas[name], **search) for name in targets)


def _target_headers(given: Sequence[Any], count: int, features: Sequence[str]) -> list[str]:
    if len(set(given)) == count and all(isinstance(n, str) and n not in features for n in given):
        return list(given)
    stem = "y"
    while any(feature.startswith(stem) for feature in features):
        stem = "target" if stem == "y" else f"{stem}_"
    return [stem] if count == 1 else [f"{stem}{index}" for index in range(count)]

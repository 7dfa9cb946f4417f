"""The errors and weights that the user, or the table itself, declares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, Source
from eqdisc.equations import Note
from eqdisc.errors import EqdiscError, mapping_of, suggestion
from eqdisc.fitting.measurements.response import Response
from eqdisc.fitting.measurements.weighting import Weighting
from eqdisc.fitting.options import Options


@dataclass(frozen=True, eq=False)
class Declared:
    """For each response its weighting, and for some inputs their deviation.

    Responses that are weighted alike get one and the same object, and so can share columns.
    """

    weightings: tuple[Weighting, ...]
    input_errors: Mapping[str, Weighting]
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(
        cls, source: Source, responses: Sequence[Response], inputs: Sequence[str], options: Options
    ) -> "Declared":
        names, sigma = [response.name for response in responses], options.get("sigma")
        of_inputs = mapping_of(options.get("input_sigma"), "input_sigma", "{'x': 0.1}")
        if isinstance(sigma, Mapping):
            of_inputs |= {name: value for name, value in sigma.items() if name not in names}
            sigma = {name: value for name, value in sigma.items() if name in names}
        check_names(of_inputs, inputs, "sigma is given for", "a target or an input")
        if options.get("input_sigma") is None and isinstance(source, Dataset):
            of_inputs = {n: own for n in inputs if (own := source.sigma_of(n))} | of_inputs
        sigmas = by_target(sigma, names, "sigma")
        all_weights = by_target(options.get("weights"), names, "weights")
        made: dict[Any, Weighting] = {}
        weightings, notes = [], []
        for response, own, weights in zip(responses, sigmas, all_weights, strict=True):
            is_open = own is None and weights is None and response.name in source.names
            if is_open and (column := source.sigma_of(response.name)):
                if all(
                    source.map(partial(_is_whole, response.name, column), [response.name, column])
                ):
                    own = column
                else:
                    text = f"Some values of {response.name} lack an uncertainty, so none was used."
                    notes.append(Note(text, "data"))
            key = (None if own is None else response.recorded, id(own), id(weights))
            if key not in made:
                made[key] = Weighting.of(source, response.recorded, own, weights)
            weightings.append(made[key])
        errors = {
            n: Weighting.of(source, source.unit(n), own, None, True) for n, own in of_inputs.items()
        }
        return cls(tuple(weightings), errors, tuple(notes))

    def columns(self, source: Source) -> list[str]:
        """The columns that hold errors or weights."""
        every = (*self.weightings, *self.input_errors.values())
        return [name for weighting in every for name in weighting.columns(source)]


def input_deviations(errors: Mapping[str, Weighting], used: Dataset) -> dict[str, Floats]:
    """The deviation of each input that has one, on these rows. Where none is given, it is exact."""
    deviations = {name: np.nan_to_num(own.deviations(used)) for name, own in errors.items()}
    return {name: own for name, own in deviations.items() if own.any()}


def check_names(given: Iterable[str], known: Sequence[str], opening: str, role: str) -> None:
    for name in given:
        if name not in known:
            hint = suggestion(name, known)
            raise EqdiscError(f"{opening} {name!r}, which is not {role} of this fit.{hint}")


def by_target(given: Any, names: Sequence[str], what: str) -> list[Any]:
    """An option that is given once for all targets, or as a mapping, for each of them."""
    if not isinstance(given, Mapping):
        return [given] * len(names)
    check_names(given, names, f"{what} is given for", "a target")
    return [given.get(name) for name in names]


def _is_whole(name: str, sigma: str, data: Dataset) -> bool:
    return bool((np.isnan(data.values(name)) | (data.values(sigma) > 0)).all())

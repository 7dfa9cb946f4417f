"""What settling needs to know: what is assumed of the noise, and how a fit is made again."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, Self, TypeAlias, TypeVar

from eqdisc.arrays import Floats
from eqdisc.noise import (
    Curve,
    Loss,
    Noise,
    Residuals,
    Spectra,
    noise_of,
)

Errors: TypeAlias = Literal["auto", "classical", "robust"]


@dataclass(frozen=True)
class Assumptions:
    """What the user said about the noise.

    Attributes:
        sets_aside: Whether outliers are left out.
        reweights: Whether the objective is eqdisc's to choose, and not that of a named method.
        input_deviations: The standard deviation of some inputs, on every row.
    """

    errors: Errors = "auto"
    loss: Loss = "squared"
    sets_aside: bool = True
    reweights: bool = False
    input_deviations: Mapping[str, Floats] = field(default_factory=dict)

    def noise_of(self, fit: Residuals, before: Noise, spectra: Spectra | None = None) -> Noise:
        is_modelled = self.errors != "classical"
        return noise_of(
            fit,
            before,
            sets_aside=self.sets_aside and is_modelled,
            lone=self.loss == "squared",
            is_modelled=is_modelled,
            reweights=self.reweights,
            spectra=spectra,
        )


class Trial(Protocol):
    """A fit of one response, or of several that share their rows, which can be made again."""

    @property
    def residuals(self) -> Sequence[Residuals]:
        """On every row, with the user's own weights, whatever the fit was made under."""

    @property
    def form(self) -> Hashable:
        """What was chosen, apart from the values of the constants."""

    @property
    def cost(self) -> float:
        """The odds against that form, in nats."""

    def under(self, noises: Sequence[Noise], afresh: bool) -> Self:
        """Fitted with these weights: from the beginning, or else only its constants."""

    def curve(self, response: int) -> Curve: ...

    def spectra(self, response: int) -> Spectra | None: ...


Tried = TypeVar("Tried", bound=Trial)

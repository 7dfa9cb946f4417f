"""Numbers with their errors and units, in plain text."""

from collections.abc import Mapping, Sequence
from decimal import Context, Decimal

from eqdisc.equations.notation.digits import (
    Measured,
    has_error,
    last_place,
    rounded_alone,
    rounded_error,
    to_digits,
)
from eqdisc.terms import Printer, SignedText, decimal_parts
from eqdisc.units import ONE, Unit


class TextNotation(Printer):
    """Adds measured values to the notation of expressions."""

    def constant(
        self, constant: Measured, value: Decimal, with_error: bool, with_unit: bool = True
    ) -> SignedText:
        """A constant in an equation, given its rounded value."""
        unit = constant.unit if with_unit else ONE
        digits, error, power = _parts(constant, value, with_error)
        if constant.exact is not None and not constant.exact.is_Integer:
            exact = self.piece(constant.exact)
            if unit == ONE or len(digits) > 12:
                is_bare = unit == ONE and exact.numeric and self.is_single(exact.text)
                return exact._replace(text=self.with_unit(exact.text, unit), compound=not is_bare)
        if digits == "1.0" and error is None:
            digits = "1"
        is_negative = constant.magnitude < 0 and (error is None or value < 0)
        return self.measured(digits, error, power, unit)._replace(
            negative=is_negative, numeric=True
        )

    def alone(
        self, constant: Measured, value: Decimal, with_error: bool = True, with_unit: bool = True
    ) -> str:
        """A constant by itself, with its sign inside the brackets: (-5.02 ± 0.03) m."""
        digits, error, power = _parts(constant, value, with_error)
        if error is None:
            return self.joined([self.constant(constant, value, False, with_unit)])
        unit = constant.unit if with_unit else ONE
        return self.measured("-" * (value < 0) + digits, error, power, unit).text

    def measured(self, digits: str, error: str | None, power: int, unit: Unit) -> SignedText:
        number = digits if error is None else f"{digits} ± {error}"
        if error is not None and (power or unit != ONE):
            number = f"({number})"
        compound = unit != ONE or (error is not None and not power)
        return SignedText(
            self.with_unit(f"{number}e{power}" if power else number, unit), False, compound
        )

    def with_unit(self, number: str, unit: Unit) -> str:
        return f"{number}°" if str(unit) == "deg" else f"{number} {unit}".strip()

    def derivative(self, name: str, by: str, order: int) -> str:
        power = "" if order == 1 else "²" if order == 2 else f"^{order}"
        return f"d{power}{self.name(name)}/d{self.name(by)}{power}"

    def partial(self, operand: str, orders: Mapping[str, int], is_left: bool = False) -> str:
        if is_left:
            [(time, order)] = orders.items()
            return f"∂{'²' * (order - 1)}{operand}/∂{self.name(time)}{'²' * (order - 1)}"
        return f"{operand}_{''.join(axis * order for axis, order in orders.items())}"

    def laplacian(self, operand: str, power: int) -> str:
        return f"∇{'²⁴⁶'[power - 1]}{operand}"

    def is_single(self, text: str) -> bool:
        return super().is_single(text) and not text.endswith("°")

    def remark(self, units: Mapping[str, str]) -> str:
        """What follows an equation that needs some variables in certain units."""
        return f"   ({', '.join(f'{self.name(n)} in {unit}' for n, unit in units.items())})"

    def joined(self, pieces: Sequence[SignedText]) -> str:
        """Summands in a row. One such as "2.0 ± 0.1" is bracketed, as its sign would mislead."""
        if len(pieces) == 1 and not pieces[0].negative:
            return super().joined(pieces)
        bare = [p.numeric and "±" in p.text and not p.text.startswith("(") for p in pieces]
        return super().joined(
            [
                piece._replace(text=self.bracketed(piece.text)) if is_bare else piece
                for piece, is_bare in zip(pieces, bare, strict=True)
            ]
        )


def _parts(constant: Measured, value: Decimal, with_error: bool) -> tuple[str, str | None, int]:
    """The digits of a value and of its error, to the same place, and their power of ten."""
    error = rounded_error(constant.error) if with_error and has_error(constant) else None
    if error is not None and last_place(error) < last_place(value):
        # The value was cut short: on request, or because the fit is exact but for rounding.
        if constant.is_noiseless and constant.error < 1e-6 * abs(constant.magnitude):
            error = None
        else:
            value = rounded_alone(constant)
    if error is None:
        # Without its error, a zero would look as if the term were not there.
        digits, power = decimal_parts(value or to_digits(constant.magnitude, 2).normalize())
        return digits, None, power
    context = Context(prec=700)
    error = Decimal(constant.error).quantize(value, context=context)
    power = decimal_parts(max(abs(value), error))[1]
    digits, error_digits = (format(abs(n).scaleb(-power, context), "f") for n in (value, error))
    return digits, error_digits, power

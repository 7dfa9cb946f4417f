"""``eqdisc predict``."""

from enum import StrEnum
from typing import Annotated

import typer

from eqdisc.cli.documents import as_json, number
from eqdisc.cli.output import Format, Output
from eqdisc.cli.reading import ReadFlags, TableFile, title_of
from eqdisc.cli.show import ModelFile
from eqdisc.cli.streams import tell
from eqdisc.errors import EqdiscError


class Interval(StrEnum):
    CONFIDENCE = "confidence"
    PREDICTION = "prediction"


def predict(
    model: ModelFile,
    file: TableFile,
    output: Output,
    reading: ReadFlags,
    interval: Annotated[
        Interval | None,
        typer.Option(
            help="Add bounds: 'confidence' for the curve, 'prediction' for a new measurement.",
            metavar="KIND",
        ),
    ] = None,
    level: Annotated[float, typer.Option(help="The level of the bounds.", metavar="P")] = 0.95,
    solve: Annotated[
        str | None,
        typer.Option(
            help="Find this variable from the target: read a calibration.", metavar="NAME"
        ),
    ] = None,
    within: Annotated[
        str | None,
        typer.Option(help="Where --solve looks, as in '0 s, 2 min'.", metavar="LOW,HIGH"),
    ] = None,
) -> None:
    """Apply a saved equation to a table, in any compatible units.

    It prints the table with the predictions added, as CSV. --save writes that CSV.

    Example: eqdisc predict spring.json new.csv --interval prediction
    """
    from eqdisc.equations import load
    from eqdisc.reporting import Predictions

    output.check([model, file], saved_suffixes=(".csv",))
    result, data = (
        load(model),
        reading.dataset(file, output.format is Format.TEXT or bool(output.save)),
    )
    if solve is not None:
        ends = None if within is None else within.split(",")
        table = Predictions.solving(result, data, solve, ends, interval, level)
    elif within is not None:
        raise EqdiscError("--within goes with --solve.")
    else:
        table = Predictions.of(result, data, interval, level)
    for line in (*data.notes, *table.scores()):
        tell(line)
    if output.format is Format.JSON:
        columns = {
            name: {"unit": str(unit), "values": list(map(number, values.tolist()))}
            for name, (values, unit) in table.columns.items()
        }
        extrapolated = table.extrapolated().tolist()
        text = as_json({"rows": len(data), "predictions": columns, "extrapolated": extrapolated})
    else:
        text = table.latex() if output.format is Format.LATEX else table.csv().removesuffix("\n")
    output.deliver(text, table, result, data, title=title_of(file))

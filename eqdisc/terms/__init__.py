"""Parsing, dimensions and domains of expressions; libraries of them; evaluation to columns."""

from eqdisc.terms.algebra import derivative, expression_size, names_in, substitute
from eqdisc.terms.bound import BoundLibrary, Measure, in_table_units, require, working_value
from eqdisc.terms.builders import polynomial, trigonometric
from eqdisc.terms.building import MAX_EXPONENT, apply, checked, exact, symbol
from eqdisc.terms.classical import (
    ChebyshevT,
    ClassicalPolynomial,
    HermiteHe,
    LegendreP,
    written_out,
)
from eqdisc.terms.conditions import Box, Condition, conditions_of
from eqdisc.terms.dimensions import Localiser, infer_units, rebuilt, rescaled
from eqdisc.terms.evaluation import Program, compiled, evaluate
from eqdisc.terms.functions import BY_HEAD, BY_NAME, arguments_of
from eqdisc.terms.library import Library, LibraryLike, LibraryRecipe, as_library, check_size
from eqdisc.terms.parser import Parser, Token, parse
from eqdisc.terms.printing import Printer, SignedText, decimal_parts, text_of
from eqdisc.terms.scalar import PointFunction, point_function
from eqdisc.terms.term import Term, TermLike, TermMap, as_term

__all__ = [
    "BY_HEAD",
    "BY_NAME",
    "MAX_EXPONENT",
    "BoundLibrary",
    "Box",
    "ChebyshevT",
    "ClassicalPolynomial",
    "Condition",
    "HermiteHe",
    "LegendreP",
    "Library",
    "LibraryLike",
    "LibraryRecipe",
    "Localiser",
    "Measure",
    "Parser",
    "PointFunction",
    "Printer",
    "Program",
    "SignedText",
    "Term",
    "TermLike",
    "TermMap",
    "Token",
    "apply",
    "arguments_of",
    "as_library",
    "as_term",
    "check_size",
    "checked",
    "compiled",
    "conditions_of",
    "decimal_parts",
    "derivative",
    "evaluate",
    "exact",
    "expression_size",
    "in_table_units",
    "infer_units",
    "names_in",
    "parse",
    "point_function",
    "polynomial",
    "rebuilt",
    "require",
    "rescaled",
    "substitute",
    "symbol",
    "text_of",
    "trigonometric",
    "working_value",
    "written_out",
]

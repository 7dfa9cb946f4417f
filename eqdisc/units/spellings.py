"""Units as people write them, rewritten as Pint reads them.

Left to itself, Pint takes ``Nm`` for a yarn count, ``deg C`` for coulomb-degrees, ``Min`` for a
million inches and ``J/kg K`` for J·K/kg, and fails on ``m/s2``.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from eqdisc.errors import EqdiscError
from eqdisc.units.unit import registry

_NO_UNIT = re.compile(
    r"|[-–—1#]|none|unitless|dimensionless|pH|RN|mag|a\.u\.?|arb(?:\.|itrary)?(?: ?u\.?| ?units?)?"
    r"|rh|abs\.?|absorbance|od|ratio|fraction|index|sequence|samples|pts"
)
_CHARACTERS = str.maketrans(
    {"−": "-", "–": "-", "⋅": "·", "•": "·", "∙": "·", "×": "·", "{": "(", "}": ")", "∕": "/"}
    | {"º": "°", "˚": "°", "℃": "°C", "℉": "°F", "μ": "µ", "ℓ": "L", "\N{INCREMENT}": "Δ"}
    | {"\N{OHM SIGN}": "Ω", "\N{ANGSTROM SIGN}": "Å", "\N{KELVIN SIGN}": "K"}
)
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")
_DEGREE = r"(?:° ?|(?<![^\W\d])(?i:deg(?:rees?)?)[._ ]? ?)"
_PHRASES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\w) (?:(?i:vs)\.? .*|[AD]C|(?i:rms|am?sl|agl|a\.[sg]\.l\.?))$", ""),
        (r"\bdB ?(?:\([AC]\)|[ACci]\b|SPL|FS)", "dB"),
        (r"\b([kMG]?)(?:Sa/s|(?<=[kMG])S/s|SPS|sps)\b", r"\1Hz"),
        # Gas volumes at normal or standard conditions.
        (r"\b[NS](m\^?3|m?[Ll])(?= ?/|$)", r"\1"),
        (r"(?i)\bdelta[ _]?(?=°|deg[ _]?[CF]\b|K\b)", "Δ"),
        (r"Δ ?(?:°|(?i:deg(?:rees?)?))[._ ]?([CF])\b", r"delta_deg\1"),
        (r"Δ ?K\b", "K"),
        (rf"(?:{_DEGREE}|\bo)(?:(?i:celsius|centigrade)|[Cc])(?![^\W\d])", " degC"),
        (rf"(?:{_DEGREE}|\bo)(?:(?i:fahrenheit)|[Ff])(?![^\W\d])", " degF"),
        (rf"{_DEGREE}(?:(?i:kelvin)|K)(?![^\W\d])", " K"),
        (r"Δ°R", "delta_degR"),
        (r"° ?(Re?)\b", r" deg\1"),
        (r"\b(?:wt|vol|mol|at)\.? ?-?%|% ?(?:RH|rh|r\.H\.|w/w|v/v)", "%"),
        (r"\b(mm|cm|in) (Hg|H2O)\b", r"\1\2"),
        (r"(?i)\bper ?cent\b", "%"),
        (r"(?i)\bper\b", "/"),
        (r"(?i)\b(?:square|sq\.?) (\w+)", r"\1^2"),
        (r"(?i)\b(?:cubic|cu\.?) (\w+)", r"\1^3"),
        (r"(?i) squared\b", "^2"),
        (r"(?i) cubed\b", "^3"),
        (r"(?:sqrt|√) ?(\w+|\([^()]*\))", r"\1^(1/2)"),
        (r"(?<=[^\W\d])\.(?= |$|/)", ""),
        (r"^\s*/", "1/"),
    )
]
_TOKEN = re.compile(
    r"\s*(?:(?P<power>(?:\*\*|\^)\s*(?:[-+]?\s*\d*\.?\d+|\([-+\d./ ]+\)))"
    r"|(?P<name>[%‰°]|[^\W\d]\w*_\w+|[^\W\d]+(?:2O|0\b)?)(?P<suffix>[-+]?\d+(?:\.\d+)?)?"
    r"|(?P<close>\))(?P<outer_suffix>[-+]?\d+)?"
    r"|(?P<number>\d[\d.]*(?:[eE][-+]?\d+)?)|(?P<mark>[-*·./(]))"
)

_ALIASES = {
    "%": "percent", "‰": "permille", "°": "degree", "AU": "au", "Kg": "kg", "KG": "kg",
    "Km": "km", "KM": "km", "CM": "cm", "gm": "g", "KN": "kN", "KJ": "kJ", "KW": "kW", "kw": "kW",
    "KV": "kV", "kv": "kV", "mv": "mV", "ma": "mA", "pa": "Pa", "Mpa": "MPa", "Gpa": "GPa",
    "ev": "eV", "kev": "keV", "KeV": "keV", "Mev": "MeV", "Gev": "GeV", "Mhz": "MHz",
    "Ghz": "GHz", "db": "dB", "MM": "mm", "KΩ": "kΩ", "ppb": "(ppm*permille)",
    "ua": "uA", "ppmv": "ppm",
}  # fmt: skip
_ALIASES_IN_ANY_CASE = {
    "hz": "Hz", "khz": "kHz", "kpa": "kPa", "hpa": "hPa", "kwh": "kWh", "kohm": "kohm",
    "rev": "turn", "revs": "turn", "kmh": "(km/h)", "kmph": "(km/h)", "lpm": "(L/min)",
    "gpm": "(gallon/min)", "cfm": "(ft**3/min)", "vdc": "V", "vac": "V", "vrms": "V",
    "centigrade": "degC", "celsius": "degC", "fahrenheit": "degF",
    "imp": "count", "cts": "count", "cnt": "count", "cnts": "count", "cpm": "(count/min)",
    "cps": "cps", "kcps": "kcps", "sccm": "(cm**3/min)",
}  # fmt: skip
_AMBIGUOUS = {
    "ct": "'count' or 'carat'",
    "Gs": "'gauss' or 'gigasecond'",
    "MG": "'mg' or 'megagauss'",
    "MS": "'ms' or 'megasiemens'",
    "mil": "'thou' for a thousandth of an inch, or 'mrad'",
    "mils": "'thou' for a thousandth of an inch, or 'mrad'",
    "mt": "'mT' or 'tonne'",
    "gr": "'g' or 'grain'",
    "mb": "'mbar' or 'millibarn'",
    "mpa": "'MPa' or 'mPa'",
    "mhz": "'MHz' or 'mHz'",
    "ppt": "'permille' or 'ppm*ppm'",
}
_WORDS = re.compile(
    r"(?:nano|micro|milli|centi|kilo|mega)?"
    r"(?:sec(?:ond)?|min(?:ute)?|hr|hour|day|week|year|yr|met(?:er|re)|gram|lit(?:er|re)|volt"
    r"|amp(?:ere)?|ohm|watt|joule|newton|pascal|kelvin|hertz|tesla|coulomb|farad|henry|mole?|bar"
    r"|torr|psi|atm|rpm|rad(?:ian)?|deg(?:ree)?|percent|count|inch(?:es)?|feet|foot|mile|mph"
    r"|lux|ppm|micron|gauss|angstrom)s?",
    re.IGNORECASE,
)
_SYMBOLS = re.compile(
    r"[fpnuµmckMG]?(?:m|g|Hz|Pa|eV|Ω|ohm|mol|V|A|W|J|N|K|C|F|H|T|L|l|bar|rad|Wh|Ah|cal|Bq|Gy|Sv)"
    r"|[fpnuµm]?s|[nuµm][MS]|h|d|dm|dL|hPa|dB|lx|Å|au|[kM]?pc|[GT]eV|k?cps|dBm|k?Oe|ft|lbf?|mmHg|cP|turn"
    r"|(?:delta_)?deg[CF]"
)
_RUN_TOGETHER = re.compile(
    r"(?P<left>[mk]?(?:N|Pa|W|J|V|A|Ω)|[Oo]hm|k?g|k?mol|rad|S)(?P<right>[cm]?m|s|K|k?g|mol|L)"
    r"|(?P<length>[kcm]m)(?P<per>[sh])"
)
# Pint knows these, but as a yarn count or as plurals.
_MISREAD_PRODUCTS = re.compile(r"[mk]?(?:Nm|Pas|Ns|As|Vs|Ws|Js)")
# Pint puts any prefix, and a plural, on anything: "dc" is a tenth of the speed of light, and
# "mass" is milliarcseconds.
_PLURALS = frozenset({"lbs", "kts", "tons", "bits", "ergs", "cals", "gals", "mls", "ozs", "yds"})
_NEVER_MEANT = re.compile(
    r"(?:ronna|ronto|quetta|quecto|yotta|yocto)\w+|(?:atto|femto|pico|nano|deci|tera|peta)inch"
    r"|(?:atto|femto|pico|nano|micro|milli|centi|deci|hecto|kilo|mega|giga|tera|peta|exa)"
    r"(?:speed_of_light|hour|day|minute|\w+_constant)"
)
_ASTROPY_NAMES = {
    "deg_C": "degC", "deg_F": "degF", "ct": "count", "ph": "count", "photon": "count",
    "pix": "pixel", "pH": "picohenry", "k": "(1/cm)", "AU": "au", "Angstrom": "angstrom",
}  # fmt: skip
_ONLY_ASTROPY = re.compile(r"[a-zA-Z]?(?:R|ct|AU|ph)|[a-zA-Z]k|Bi|abC|Td|Ta|Eh|[Rr]d|mcd")


def normalise(text: str) -> str:
    """Text that Pint reads as the writer meant it; an error if that cannot be known.

    >>> [normalise(text) for text in ("m s-1", "J/kg K", "Deg C", "Nm")]
    ['m*s**-1', 'J/kg/K', 'degC', 'N*m']
    """
    plain = " ".join(text.translate(_CHARACTERS).split())
    if _NO_UNIT.fullmatch(plain) or _NO_UNIT.fullmatch(plain.lower()):
        return ""
    plain = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", lambda run: "^" + run[0].translate(SUPERSCRIPTS), plain)
    for pattern, replacement in _PHRASES:
        plain = pattern.sub(replacement, plain)
    return _with_operators(list(_tokens(plain.strip(), text)), text)


def from_astropy(text: str) -> str:
    """As ``normalise``, for text that Astropy wrote, in which no two names run together."""

    def renamed(match: re.Match[str]) -> str:
        if match[0] in _ASTROPY_NAMES:
            return _ASTROPY_NAMES[match[0]]
        if _ONLY_ASTROPY.fullmatch(match[0]):
            raise EqdiscError(f"Astropy's unit {match[0]!r} means something else to Pint.")
        return registry().get_name(match[0]) if match[0] in ("mK", "ms") else match[0]

    return normalise(re.sub(r"(?<=\w)\((?=[-\d])", "^(", re.sub(r"[^\W\d]+", renamed, text)))


@lru_cache(maxsize=1024)
def is_everyday_unit(text: str) -> bool:
    """Whether text is made of the units of ordinary lab work.

    Pint reads nearly any short word as some unit (``dt``, ``a``, ``R``), so its consent is no
    sign that a unit was meant.
    """
    try:
        names = re.findall(r"[^\W\d]\w*", normalise(text)) if len(text) < 100 else []
    except EqdiscError:
        return False
    return bool(names) and all(_SYMBOLS.fullmatch(n) or _WORDS.fullmatch(n) for n in names)


def _tokens(plain: str, text: str) -> Iterator[str]:
    """Names, numbers, powers such as "**2", brackets, "/", "*", and "·" for other products."""
    position = 0
    while position < len(plain):
        match = _TOKEN.match(plain, position)
        if match is None:
            raise EqdiscError(f"Cannot read the unit {text!r}. Write it like 'kg*m/s^2'.")
        position = match.end()
        if match["name"]:
            rest = (match["suffix"] or "") + plain[position:]
            yield from _names(match["name"], plain[: match.start("name")], rest, text)
        elif match["power"]:
            yield "**" + match["power"].lstrip("*^").replace(" ", "")
        elif match["mark"] in ("-", "."):
            yield "·"
        else:
            yield match["close"] or match["number"] or match["mark"]
        if suffix := match["suffix"] or match["outer_suffix"]:
            yield "**" + suffix


def _names(name: str, before: str, after: str, text: str) -> list[str]:
    """One name as Pint knows it, or the two that were run together in it."""
    is_inverse = re.match(r"\^?\(?-\d", after) is not None
    if name in _AMBIGUOUS:
        raise _ambiguous(text, _AMBIGUOUS[name])
    if name == "ms" and is_inverse:
        raise _ambiguous(text, "'m s-1' for metres per second, or '1/ms'")
    if name == "kgs" and not is_inverse:
        return ["kg"]
    if name == "mK" and re.search(r"W\s*/\s*\(?$", before):
        return ["m", "K"]  # A thermal conductivity.
    if alias := _ALIASES.get(name) or _ALIASES_IN_ANY_CASE.get(name.lower()):
        return [alias]
    if _WORDS.fullmatch(name):
        return [name.lower()]
    if prefixed := re.fullmatch(r"([pnuµmkMG])(Ohm|Volt|Amp|Watt|Bar|Torr|Sec)s?", name):
        return [prefixed[1] + prefixed[2].lower()]
    if pair := _RUN_TOGETHER.fullmatch(name):
        if pair["length"]:
            return [pair["length"], pair["per"]] if is_inverse else [name]
        if is_inverse or _MISREAD_PRODUCTS.fullmatch(name) or not registry().parse_unit_name(name):
            return [pair["left"].replace("Ohm", "ohm"), pair["right"]]
    if _is_far_fetched(name):
        raise EqdiscError(f"Unknown unit {name!r} in {text!r}.")
    return [name]


def _is_far_fetched(name: str) -> bool:
    guesses = registry().parse_unit_name(name)
    if len(name) <= 4 and name.endswith("s") and name not in _PLURALS:
        return bool(guesses) and guesses == registry().parse_unit_name(name[:-1])
    return bool(guesses) and all(_NEVER_MEANT.fullmatch(p + unit) for p, unit, _ in guesses)


def _with_operators(tokens: list[str], text: str) -> str:
    """Writes out each product. All that follows a slash is below it, as in ``J/kg K``."""
    spelled = ""
    is_below = [False]  # One entry for each open bracket.
    operator, after_operand, joined_below = "", False, False
    for token in tokens:
        if token in ("*", "·", "/"):
            if operator or not after_operand:
                raise EqdiscError(f"Cannot read the unit {text!r}. Write it like 'kg*m/s^2'.")
            operator = token
        elif token.startswith("**") or token == ")":
            if joined_below and token.startswith(("**-", "**(-")):
                raise _ambiguous(text, "brackets, as in 'W/(m^2 K)'")
            if token == ")" and len(is_below) > 1:
                is_below.pop()
            spelled, operator = spelled + operator + token, ""
        else:
            if operator == "*" and is_below[-1]:
                raise _ambiguous(text, "brackets, as in 'J/(kg*K)' or '(J/kg)*K'")
            joined_below = is_below[-1] and operator != "/"
            is_below[-1] |= operator == "/"
            spelled += ("/" if is_below[-1] else "*") * after_operand + token
            operator, after_operand = "", token != "("
            if token == "(":
                is_below.append(False)
    return spelled + operator


def _ambiguous(text: str, mend: str) -> EqdiscError:
    return EqdiscError(f"The unit {text!r} is ambiguous. Write {mend}.")

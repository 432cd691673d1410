"""The units that a source may give. A schema column's own unit ends its name."""

_CONVERSIONS = {
    "km": {"km": "{}", "m": "{} / 1000", "mi": "{} * 1.609344", "ft": "{} * 0.0003048"},
    "m": {"m": "{}", "cm": "{} / 100", "km": "{} * 1000", "ft": "{} * 0.3048", "mi": "{} * 1609.344"},
    "mm": {"mm": "{}", "0.1mm": "{} / 10", "cm": "{} * 10", "in": "{} * 25.4"},
    "kmh": {"km/h": "{}", "m/s": "{} * 3.6", "mph": "{} * 1.609344"},
    "c": {"C": "{}", "0.1C": "{} / 10", "F": "({} - 32) / 1.8"},
    "pct": {"%": "{}", "fraction": "{} * 100"},
    "min": {"min": "{}", "s": "{} / 60", "h": "{} * 60"},
}
_US = {"km": "mi", "m": "ft", "mm": "in", "kmh": "mph", "c": "F"}
_SPELLINGS = {
    **{"mile": "mi", "miles": "mi", "foot": "ft", "feet": "ft", "inch": "in", "inches": "in"},
    **{"kmh": "km/h", "kph": "km/h", "fahrenheit": "F", "celsius": "C", "percent": "%"},
}


def _own_unit(column: str) -> str:
    return column.rpartition("_")[2]


def us_unit(column: str) -> str | None:
    return _US.get(_own_unit(column))


def metric_unit(column: str) -> str | None:
    """The column's own unit, as people write it."""
    return next(iter(_CONVERSIONS.get(_own_unit(column), ())), None)


def units_of(column: str) -> dict[str, str]:
    """The units that a column can be given in, by each of their spellings in lower case."""
    known = _CONVERSIONS.get(_own_unit(column), {})
    return {unit.lower(): unit for unit in known} | {word: unit for word, unit in _SPELLINGS.items() if unit in known}


def without_unit(text: str, column: str, unit: str | None) -> str:
    """SQL for a cell such as "30 mph" without its unit. Any other unit than the source's stays, and spoils it."""
    written = units_of(column).get(unit.lower()) if unit else metric_unit(column)
    if not written:
        return text
    return f"case when suffix({text}, '{written}') then rtrim(left({text}, -{len(written)}), ' °') else {text} end"


def conversion(column: str, unit: str) -> str:
    """SQL with {} for the value. It rounds, so that one milepost from two files is one kilometre post."""
    known = _CONVERSIONS.get(_own_unit(column), {})
    formula = known.get(units_of(column).get(unit.lower(), ""))
    if not formula:
        raise ValueError(f"units: {column} cannot be given in '{unit}'. Known: {', '.join(known) or 'none'}.")
    return f"round({formula}, 6)"

"""The one way from Python to HTML. Text is escaped unless it is `Markup`, in pages and in charts alike."""

import html
import math
import re
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.filters["prose"] = _prose
    return environment


def _prose(text: str) -> Markup:
    """Escaped text, in which a `setting` between backticks is set as code."""
    return Markup(re.sub(r"`([\w.\[\] =-]+)`", r"<code>\1</code>", str(escape(text))))


def macro(name: str, /, **values: Any) -> Markup:
    """Render one macro of `blocks.html`."""
    return Markup(getattr(templates().get_template("blocks.html").module, name)(**values))


def chart_text(text: object) -> Markup:
    """Text that Plotly shows as it is. Left alone, it would obey some tags, and `%{...}` in a hover template."""
    return Markup(html.escape(str(text), quote=False).replace("%{", "%&#123;"))


def for_plotly(value: Any) -> Any:
    """A figure as plain JSON values, with all its text made inert."""
    if value is None or isinstance(value, Markup | bool | int):
        return value
    if isinstance(value, float):
        return float(f"{value:.9g}") if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: for_plotly(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [for_plotly(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return for_plotly(value.tolist())
    return None if pd.isna(value) else chart_text(value)

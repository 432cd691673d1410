"""What the crashes show before any model: their mean level by weather and by curve."""

import numpy as np
import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.studies.weather_severity.dataset import ALIGNMENT

Z = 1.96
MIN_CRASHES = 10
RAIN_STEPS_MM = {"rain_hour_mm": (1, 4), "rain_day_mm": (5, 20)}


def mean_levels(crashes: pd.DataFrame, kind: pd.Series) -> pd.DataFrame:
    """For each kind of crash: their number, their mean level with its 95% interval, and the share that are critical."""
    means = crashes.groupby(kind.rename("kind"), observed=True).agg(
        crashes=("target", "size"),
        level=("target", "mean"),
        se=("target", "sem"),
        critical_share=("is_critical", "mean"),
    )
    return means.assign(low=means["level"] - Z * means["se"], high=means["level"] + Z * means["se"])


def rain_sentence(by_rain: pd.DataFrame) -> str:
    dry, rain = by_rain.loc[0], by_rain.loc[1]
    levels = f"a mean level of {rain.level:.2f} against {dry.level:.2f}"
    if abs(rain.level - dry.level) <= Z * np.hypot(rain.se, dry.se):
        return f"Injury crashes are about as severe in rain as in the dry, with {levels}."
    change = rain.level / dry.level - 1
    difference = f"{abs(change):.0%} {'more' if change > 0 else 'less'}"
    return f"Injury crashes are {difference} severe in rain than in the dry, with {levels}."


def _bars(crashes: pd.DataFrame, kind: pd.Series, title: str) -> r.Bars:
    means = mean_levels(crashes, kind).query(f"crashes >= {MIN_CRASHES}").reset_index()
    means["kind"] = [f"{name} ({count:,})" for name, count in zip(means["kind"], means["crashes"], strict=True)]
    return r.Bars(
        means, "kind", "level", interval=("low", "high"), title=title, labels={"level": "Mean level", "kind": "Crashes"}
    )


def charts(crashes: pd.DataFrame, labels: dict[str, str], units: r.Units) -> list[r.Content]:
    found: list[r.Content] = []
    for name, steps in RAIN_STEPS_MM.items():
        if name in crashes:
            light, heavy = (units.text(step, "mm", ".2g") for step in steps)
            names = ["None", f"Up to {light}", f"Up to {heavy}", f"Over {heavy}"]
            found.append(_bars(crashes, pd.cut(crashes[name], [-1, 0, *steps, np.inf], labels=names), labels[name]))
    found += [_bars(crashes, crashes[name], labels[name]) for name in ("surface", "weather") if name in crashes]
    shape = crashes["is_curve"].map({0: "Tangent", 1: "Curve"}) if "is_curve" in crashes else crashes.get(ALIGNMENT)
    if shape is not None:
        weather = crashes["is_rain"].map({0: ", dry", 1: ", in rain"})
        found.append(_bars(crashes, shape.astype("str") + weather, "Alignment and rain"))
    return [r.SideBySide(found[start : start + 2]) for start in range(0, len(found), 2)]

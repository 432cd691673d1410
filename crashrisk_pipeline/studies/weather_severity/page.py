"""The report's page on rain, geometry and severity."""

from typing import Any

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import trust
from crashrisk_pipeline.studies.weather_severity import page_observed as observed
from crashrisk_pipeline.studies.weather_severity.settings import WeatherSettings

TITLE = "Rain and severity"
MAX_STRIPS = 12
MIN_CRASHES_LISTED = 5
SCENARIOS = ["predicted_in_rain", "predicted_dry"]
LABELS = {"predicted_dry": "Level when dry", "predicted_in_rain": "Level in rain"}
IMPORTANCE = (
    "Importance is the rise in MSE when a feature is shuffled, as a share of the variance. Features that go together, "
    "such as rain and a wet surface, divide the credit. Blanks are not shuffled."
)


def page(db: Connection, project: Project, settings: WeatherSettings) -> r.Page:
    crashes = (
        db.table("predictors")
        .df()
        .assign(
            **db.sql("""
            select target, is_critical, is_rain::double as is_rain, p0 as predicted
            from dataset join out_of_fold using (row) order by row""").df()
        )
    )
    account, verdict, units = db.table("account").df().iloc[0], trust.verdict_of(db), r.Units(project)
    by_rain = observed.mean_levels(crashes, crashes["is_rain"])
    explained = max(0, 1 - (verdict.value / verdict.baseline) ** 2)
    gain = f"The model explains {explained:.1%} of how crashes differ in level."
    sentence = observed.rain_sentence(by_rain)
    headline = trust.headline(db, f"{sentence} {gain}", "predict a crash's severity")
    figures = [
        (
            f"{row.level:.2f}",
            f"mean level {name}",
            f"{row.critical_share:.1%} of {row.crashes:,.0f} crashes are critical",
        )
        for name, row in (("when dry", by_rain.loc[0]), ("in rain", by_rain.loc[1]))
    ]
    figures.append((f"{explained:.1%}", "of the variance explained", "beyond always predicting the mean"))
    labels = dict(db.sql("select feature, label from features").fetchall())
    return r.Page(
        TITLE,
        headline if verdict.beats_baseline else f"{headline} {sentence}",
        [r.KeyFigures(figures), _class_caution(account), trust.trust(db)],
        [
            r.Section(
                "What the crashes show",
                [_definition(crashes, account, settings), *observed.charts(crashes, labels, units)],
            ),
            r.Section("Along the road, dry and in rain", _along_the_road(db, account, units, settings)),
            r.Section(
                "What goes with severe crashes",
                [
                    IMPORTANCE,
                    trust.importance(db),
                ],
            ),
            trust.trust_section(db, r.SideBySide([_against_predicted(crashes), _out_of_bag(db)])),
        ],
    )


def _class_caution(account: pd.Series) -> r.Callout | None:
    if not account.from_class:
        return None
    which = "The crashes" if account.from_class == account.crashes else f"{account.from_class:,} of the crashes"
    return r.Callout(
        f"{which} have a severity class and no count of people. A fatal one (K) is counted as one death, and any other "
        "injury crash as one injury, so the level understates crashes with several casualties.",
        title="Casualties are not counted",
    )


def _definition(crashes: pd.DataFrame, account: pd.Series, settings: WeatherSettings) -> str:
    unknown = crashes["is_rain"].isna().sum()
    return (
        f"A crash's level is {settings.death_weight:g} for each death and {settings.injury_weight:g} for each injury, "
        f"and it is critical from {settings.critical_level:g}. The study has {len(crashes):,} injury and fatal "
        "crashes: it says how bad a crash is, and not how often one happens. "
        f"A crash is in rain if {account.rain_means}."
        + (f" For {unknown:,} that is unknown, and they count as neither dry nor in rain." if unknown else "")
        + " The bars are plain means with 95% intervals; the numbers of crashes are in brackets."
    )


def _along_the_road(db: Connection, account: pd.Series, units: r.Units, settings: WeatherSettings) -> list[r.Content]:
    levels = db.table("levels").df()
    if levels.empty:
        return []
    style: dict[str, Any] = {"labels": LABELS, "formats": dict.fromkeys(SCENARIOS, ".3f")}
    if account.has_sections:
        how = (
            f"The level to expect of an injury crash on each {units.text(settings.section_km, 'km', '.2g')} of road, "
            "at its sharpest curve, averaged over typical drivers, light and rain."
        )
    else:
        how = (
            "There is no inventory of the road's geometry, so this shows the places where injury crashes happened: the "
            "level to expect of crashes like theirs, with each one's weather made dry or rainy."
        )
        recurring = levels[levels["crashes"] >= MIN_CRASHES_LISTED]
        if len(recurring) >= MAX_STRIPS:
            levels, how = recurring, f"{how} Places with fewer than {MIN_CRASHES_LISTED} are left to the export."
    levels = levels.dropna(axis=1, how="all")
    place = list(levels.filter(["name", "route", "from_km", "to_km", "crashes"]))
    blocks: list[r.Content] = [how]
    if "geometry" in levels or "latitude" in levels:
        layer = r.Paths if "geometry" in levels else r.Points
        blocks.append(r.Map([layer(levels, SCENARIOS, hover=place, **style)], title="Predicted level"))
    if "route" in levels:
        strips = {
            f"Route {route}": r.Strip(levels, SCENARIOS, route=route, title="Along the route", **style)
            for route in levels["route"].value_counts().index[:MAX_STRIPS]
        }
        blocks.append(r.Tabs(strips))
    return [*blocks, r.Table(levels[[*place, *SCENARIOS]], bars=SCENARIOS[:1], title="Highest in rain", **style)]


def _against_predicted(crashes: pd.DataFrame) -> r.Lines:
    tenth = pd.qcut(crashes["predicted"].rank(method="first"), 10, labels=False)
    means = observed.mean_levels(crashes, tenth).assign(predicted=crashes["predicted"].groupby(tenth).mean())
    return r.Lines(
        means,
        "predicted",
        "level",
        band=("low", "high"),
        diagonal=True,
        hover=["crashes", "critical_share"],
        title="Observed against predicted",
        note="Held-out crashes in ten groups, from the lowest prediction up. A sound model follows the dotted line.",
        labels={"predicted": "Predicted level", "level": "Observed level"},
        formats={"predicted": ".3f", "level": ".3f"},
    )


def _out_of_bag(db: Connection) -> r.Lines:
    curve = db.table("out_of_bag").df()
    return r.Lines(
        curve,
        "trees",
        "mse",
        band=("lowest", "highest"),
        title="The forest's out-of-bag error",
        note=f"The mean and range of {r.counted(curve['runs'].iloc[0], 'run')}. Where it is flat, more trees add "
        f"nothing. Always predicting the mean has MSE {curve['mse_of_mean'].iloc[0]:.4g} on these crashes.",
        formats={"mse": ".4g"},
    )

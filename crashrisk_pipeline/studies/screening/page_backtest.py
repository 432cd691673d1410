"""The back-test, in words and charts. It names the best method, whichever that is."""

from dataclasses import dataclass

import pandas as pd

from crashrisk_pipeline import reports as r
from crashrisk_pipeline.studies.screening.backtest import OURS, SHARES, STANDARD, VERDICT_SHARE
from crashrisk_pipeline.studies.screening.wording import Results, span

METHODS = {
    OURS: "This list",
    STANDARD: "Standard method (SPF and Empirical Bayes)",
    "all_count": "Count of all crashes",
    "injury_count": "Count of injury crashes",
    "ksi_count": "Count of fatal and serious crashes",
    "spf_excess": "Excess over the SPF",
    "sliding_window": "Standard method in sliding windows",
    "epdo": "Crashes weighted by cost (EPDO)",
    "crash_rate": "Crash rate",
    "critical_rate": "Crash rate over critical rate",
}
QUESTION = "Can the list be trusted?"
COUNTS = ["all_count", "injury_count", "ksi_count"]


@dataclass(frozen=True)
class Backtest:
    results: Results
    rows: pd.DataFrame

    @classmethod
    def read(cls, results: Results) -> "Backtest | None":
        rows = results.table("backtest")
        return None if rows is None else cls(results, rows[rows.outcome == results.basis.outcome])

    def at(self, share: float = VERDICT_SHARE) -> pd.DataFrame:
        """The methods, best first."""
        rows = self.rows[self.rows.length_share == share].set_index("method")
        return rows.sort_values("captured_share", ascending=False, kind="stable")

    @property
    def beats_standard(self) -> bool:
        return self.at().our_lead_low[STANDARD] > 0

    def _against(self, method: str) -> str:
        other = self.at().loc[method]
        if other.our_lead_low > 0:
            return "clearly better than"
        return "clearly worse than" if other.our_lead_high < 0 else "within chance of"

    def clause(self) -> str:
        """What follows "a ranking"."""
        caught = self.at().captured_share
        return (
            f"whose top {VERDICT_SHARE:.0%}, tested on past years, caught {caught[OURS]:.0%} of later "
            f"{self.results.crashes}: {self._against(STANDARD)} the standard method's {caught[STANDARD]:.0%}"
        )

    def callout(self) -> r.Callout:
        caught, basis = self.at().captured_share, self.results.basis
        chance = self.at().chance_share[OURS]
        best, count = caught.index[0], caught.index[caught.index.isin(COUNTS)][0]
        winner = "this list did best" if best == OURS else f"the best was “{METHODS[best]}”, at {caught[best]:.1%}"
        text = (
            f"Lists were drawn up by {len(caught)} methods from {span(basis.earlier)} alone, and judged by the "
            f"{self.results.crashes} of {span(basis.later)} in their top {VERDICT_SHARE:.0%} of {self.results.whole}: "
            f"{winner}. This list caught {caught[OURS]:.1%}, where one picked at random would catch "
            f"{chance:.1%}. That is {self._against(STANDARD)} the standard method's "
            f"{caught[STANDARD]:.1%}, and {self._against(count)} the best plain count's {caught[count]:.1%}."
        )
        is_doubtful = self.at().low[OURS] <= chance or self.at().our_lead_high.min() < 0
        return r.Callout(text, "caution" if is_doubtful else "good" if self.beats_standard else "plain", QUESTION)

    def blocks(self) -> list[r.Content]:
        results, later = self.results, int(self.rows.later_crashes.iloc[0])
        labels = {"captured_share": f"Later {results.crashes} caught", "length_share": f"Share of {results.whole}"}
        bars = {
            f"Top {share:.0%}": r.Bars(
                self.at(share).assign(method=lambda d: d.index.map(METHODS), is_ours=lambda d: d.index == OURS),
                "method",
                "captured_share",
                interval=("low", "high"),
                highlight="is_ours",
                labels=labels,
                formats={"low": ".1%", "high": ".1%"},
                title=f"What the top {share:.0%} of {results.whole} caught",
                note=f"Of {later:,} {results.crashes} in {span(results.basis.later)}, with 95% intervals. All methods "
                "are judged on the same crashes, so a lead can be clear although two intervals overlap.",
            )
            for share in sorted(SHARES, key=lambda share: share != VERDICT_SHARE)
        }
        curve = results.db.table("backtest_curve").df()
        curve = curve[curve.method.isin([OURS, STANDARD, *COUNTS])].assign(method=lambda d: d.method.map(METHODS))
        lines = r.Lines(curve, "length_share", "captured_share", group="method", diagonal=True, labels=labels)
        deviance = self.at().deviance
        change = deviance[OURS] / deviance[STANDARD] - 1 if deviance[STANDARD] > 0 else 0
        return [
            r.Tabs(bars | {"As the list grows": lines}),
            f"Over all sites, the error of this list's estimates (Poisson deviance) is {deviance[OURS]:.4g}: "
            f"{abs(change):.1%} {'above' if change > 0 else 'below'} the standard method's {deviance[STANDARD]:.4g}.",
        ]

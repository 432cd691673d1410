"""A design applied to a dataset: which rows and features each cell gets on each split, and the grid runner."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import joblib
import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.dataset import Dataset
from crashrisk_pipeline.modelling.design import ALL, FINAL, Cell, Design
from crashrisk_pipeline.modelling.fitting import NOT_APPLICABLE, OK, Fitted, Outcome, fit_cell, try_cells
from crashrisk_pipeline.modelling.splits import make_folds
from crashrisk_pipeline.modelling.workers import fan_out
from crashrisk_pipeline.store import Connection

Frames = dict[str, pd.DataFrame]


def predicted_in(predictions: pd.DataFrame) -> np.ndarray:
    """The columns p0, p1, ... of a table of predictions."""
    return predictions.filter(regex=r"^p\d+$").to_numpy(dtype=float)


def as_columns(predicted: np.ndarray) -> dict[str, np.ndarray]:
    return {f"p{index}": column for index, column in enumerate(predicted.T)}


@dataclass
class Experiment:
    dataset: Dataset
    design: Design
    folds: pd.DataFrame  # subset, split, row: the test rows
    selections: pd.DataFrame | None = None  # subset, split, selection, feature

    @classmethod
    def load(cls, db: Connection, design: Design) -> "Experiment":
        return cls(Dataset.load(db), design, db.table("folds").df(), db.table("selections").df())

    @classmethod
    def prepare(cls, dataset: Dataset, design: Design) -> "Experiment":
        """Split and reduce without the store."""
        folds = make_folds(dataset, design)
        return cls(dataset, design, folds, cls(dataset, design, folds).reduce()["selections"])

    @cached_property
    def _test_rows(self) -> dict[tuple[str, int], np.ndarray]:
        return {key: part["row"].to_numpy() for key, part in self.folds.groupby(["subset", "split"])}

    @cached_property
    def _selected(self) -> dict[tuple[str, int, str], list[str]]:
        assert self.selections is not None
        return {key: list(part["feature"]) for key, part in self.selections.groupby(["subset", "split", "selection"])}

    def splits_of(self, subset: str) -> list[int]:
        return [split for name, split in self._test_rows if name == subset]

    def test_rows(self, split: int, subset: str = ALL) -> np.ndarray:
        return np.array([], dtype=int) if split == FINAL else self._test_rows[subset, split]

    def training_rows(self, split: int, subset: str = ALL) -> np.ndarray:
        return np.setdiff1d(self.dataset.subsets[subset], self.test_rows(split, subset), assume_unique=True)

    def features(self, cell: Cell, split: int = FINAL) -> list[str]:
        if cell.selection == ALL:
            return list(self.dataset.x.columns)
        return self._selected.get((cell.subset, FINAL if self.design.published else split, cell.selection), [])

    def training(self, cell: Cell, split: int = FINAL) -> tuple[pd.DataFrame, np.ndarray]:
        rows = self.training_rows(split, cell.subset)
        return self.dataset.x[self.features(cell, split)].iloc[rows], self.dataset.y[rows]

    def fit(self, cell: Cell, splits: Iterable[int] = (FINAL,)) -> list[Fitted]:
        """The cell's model on each split; by default the one model of all the rows."""
        n_classes = len(self.dataset.classes)
        return list(fan_out(fit_cell, [(cell, *self.training(cell, split), n_classes) for split in splits]))

    def reduce(self) -> Frames:
        """Run the design's reduction on the training rows of each split, and on all the rows."""
        subsets = sorted({cell.subset for cell in self.design.cells if cell.selection != ALL})
        keys = [
            (subset, split)
            for subset in subsets
            if (splits := self.splits_of(subset))
            for split in [FINAL, *([] if self.design.published else splits)]
        ]
        chosen, evidence = [], dict[str, list[pd.DataFrame]]()
        if self.design.reduce:
            rows = (self.training_rows(split, subset) for subset, split in keys)
            reductions = fan_out(self.design.reduce, ((self.dataset.x.iloc[r], self.dataset.y[r]) for r in rows))
            for (subset, split), reduction in zip(keys, reductions, strict=True):
                chosen += [(subset, split, name, one) for name, kept in reduction.selections.items() for one in kept]
                for name, table in reduction.evidence.items():
                    evidence.setdefault(name, []).append(table.assign(subset=subset, split=split))
        types = {"subset": "str", "split": "int64", "selection": "str", "feature": "str"}
        selections = pd.DataFrame(chosen, columns=list(types)).astype(types)
        return {"selections": selections} | {name: pd.concat(parts) for name, parts in evidence.items()}

    def run(self, cells: Sequence[Cell], splits: Sequence[int] | None = None) -> Iterator[tuple[str, Frames]]:
        """Each cell's key and tables, as soon as its last split is done."""
        splits = range(self.design.splits) if splits is None else splits
        batches: dict[tuple[str, ...], list[Cell]] = {}
        for cell in cells:
            if set(splits) & set(self.splits_of(cell.subset)):
                batches.setdefault((cell.subset, cell.selection, cell.encoding, cell.resampler), []).append(cell)
            else:
                yield cell.key, self._tables(cell, {0: Outcome(NOT_APPLICABLE, ["Too few rows to split."])})
        plan = [(batch, self._work(batch, splits)) for batch in batches.values()]
        uses = Counter(key for _, work in plan for key in work.values())
        tasks: dict[str, tuple[list[Cell], int]] = {}
        for batch, work in plan:
            for split, key in work.items():
                tasks.setdefault(key, (batch, split))
        finished = fan_out(try_cells, (self._task(*task) for task in tasks.values()))
        done: dict[str, list[Outcome]] = {}
        for batch, work in plan:
            for key in work.values():
                if key not in done:
                    done[key] = next(finished)
            for place, cell in enumerate(batch):
                yield cell.key, self._tables(cell, {split: done[key][place] for split, key in work.items()})
            uses.subtract(work.values())
            done = {key: outcomes for key, outcomes in done.items() if uses[key]}
        next(finished, None)  # lets joblib close the call

    def _work(self, batch: list[Cell], splits: Sequence[int]) -> dict[int, str]:
        """A key for the fits of each split that has test rows. Selections or subsets that agree get the same key."""
        subset = batch[0].subset
        methods = [(cell.model, cell.encoding, cell.resampler, cell.max_rows) for cell in batch]
        shared = joblib.hash((methods, self.dataset.subsets[subset]))
        return {
            split: joblib.hash((shared, self.test_rows(split, subset), "\0".join(self.features(batch[0], split))))
            for split in splits
            if (subset, split) in self._test_rows
        }

    def _task(self, batch: list[Cell], split: int) -> tuple[object, ...]:
        x, y = self.training(batch[0], split)
        test = self.dataset.x[x.columns].iloc[self.test_rows(split, batch[0].subset)]
        return batch, x, y, test, len(self.dataset.classes)

    def _tables(self, cell: Cell, outcomes: dict[int, Outcome]) -> Frames:
        """A cell that fails on one split is not scored on the others: that would flatter it."""
        refusal = next((outcome for outcome in outcomes.values() if outcome.status != OK), None)
        notes = refusal.notes if refusal else dict.fromkeys(n for outcome in outcomes.values() for n in outcome.notes)
        status = {"cell": cell.key, "status": refusal.status if refusal else OK, "note": " ".join(notes)}
        tables = {"cell_status": pd.DataFrame([status])}
        if refusal:
            return tables
        predictions, scores, counts = [], [], []
        for split, outcome in outcomes.items():
            assert outcome.predicted is not None
            rows = self.test_rows(split, cell.subset)
            predictions.append(pd.DataFrame({"split": split, "row": rows, **as_columns(outcome.predicted)}))
            scores += [(split, m.name, m(self.dataset.y[rows], outcome.predicted)) for m in self.design.metrics]
            if outcome.class_counts is not None:
                counts += [(split, target, rows) for target, rows in enumerate(outcome.class_counts)]
        tables["predictions"] = pd.concat(predictions, ignore_index=True)
        tables["scores"] = pd.DataFrame(scores, columns=["split", "metric", "value"])
        tables["class_counts"] = pd.DataFrame(counts, columns=["split", "target", "rows"], dtype="int64")
        return {name: table.assign(cell=cell.key) for name, table in tables.items()}

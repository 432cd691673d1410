"""The learners beside Weka 3.6: CPU time of a fit on one thread, accuracy, AUC and size.

    CRASHRISK_REAL_DATA=... python benchmarks/weka.py [--tables NAME ...] [--learners NAME ...]

Needs a JDK and Debian's `weka`. A large table holds out every fifth row; a small one holds out each fifth in turn.
Our time starts from a DataFrame and includes coding it. Weka's starts from its own table in memory.
"""

import argparse
import json
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from weka_tables import TABLES

from crashrisk_pipeline import learners

WEKA_JAR = "/usr/share/java/weka.jar"
SMALL_TABLE = 10_000
PEERS = {
    "c45": ("C45Classifier", "trees.J48 -C 0.25 -M 3"),
    "ripper": ("RipperClassifier", "rules.JRip -F 3 -N 2 -O 2"),
    "lmt": ("LogisticModelTree", "trees.LMT -I 2 -M 15"),
    "aode": (
        "AODEClassifier",
        "meta.FilteredClassifier -F weka.filters.supervised.attribute.Discretize -W weka.classifiers.bayes.AODE",
    ),
    "cfs": ("cfs", "cfs"),
}

Split = tuple[pd.DataFrame, pd.DataFrame]


def make_splits(table: pd.DataFrame) -> list[Split]:
    nominal = [*table.select_dtypes(exclude="number"), table.columns[-1]]
    table = table.astype(dict.fromkeys(nominal, "category"))
    fifth = np.arange(len(table)) % 5
    return [(table[fifth != i], table[fifth == i]) for i in range(5 if len(table) < SMALL_TABLE else 1)]


def as_arff(table: pd.DataFrame) -> str:
    header, coded = ["@relation table"], table.copy()
    for i, (name, column) in enumerate(table.items()):
        kind = "numeric"
        if column.dtype == "category":
            coded[name] = column.cat.rename_categories(range(len(column.cat.categories)))
            kind = "{" + ",".join(map(str, coded[name].cat.categories)) + "}"
        header.append(f"@attribute a{i} {kind}")
    return "\n".join([*header, "@data", coded.to_csv(header=False, index=False, na_rep="?")])


def run_weka(command: str, splits: list[Split]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        tables = {Path(folder, f"{i}.arff"): table for i, table in enumerate(sum(splits, ()))}
        for path, table in tables.items():
            path.write_text(as_arff(table), encoding="utf-8")
        runner = Path(__file__).with_name("WekaRunner.java")
        java = ["java", "-Xmx6g", "-XX:+UseSerialGC", "-cp", WEKA_JAR, runner, command, *tables]
        output = subprocess.run(java, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    return [json.loads(line) for line in output.splitlines()]


def fastest(work: Callable[[], Any]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1))


def run_ours(name: str, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, Any]:
    X, y = train.iloc[:, :-1], train.iloc[:, -1]
    if name == "cfs":
        return {"seconds": fastest(partial(learners.cfs, X, y)), "columns": X.columns.get_indexer(learners.cfs(X, y))}
    model = getattr(learners, name)()
    seconds = fastest(partial(model.fit, X, y))
    probabilities = pd.DataFrame(model.predict_proba(test.iloc[:, :-1]), columns=model.classes_)
    return {
        "seconds": seconds,
        "size": len(getattr(model, "rules_", [])),
        "probabilities": probabilities.reindex(columns=y.cat.categories, fill_value=0),
    }


def score(run: dict[str, Any], test: pd.DataFrame) -> dict[str, float]:
    """AUC is that of each class against the rest, weighted by the classes' sizes."""
    if "columns" in run:
        return {"seconds": run["seconds"], "size": len(run["columns"])}
    truth, probabilities = test.iloc[:, -1].cat.codes.to_numpy(), np.array(run["probabilities"])
    aucs = [(truth == c).mean() * roc_auc_score(truth == c, probabilities[:, c]) for c in np.unique(truth)]
    accuracy = (probabilities.argmax(axis=1) == truth).mean()
    return {"seconds": run["seconds"], "accuracy": accuracy, "auc": sum(aucs), "size": run["size"]}


def compare(learner: str, splits: list[Split]) -> str:
    name, command = PEERS[learner]
    runs = [run_ours(name, *split) for split in splits], run_weka(command, splits)
    ours, weka = (
        pd.DataFrame(score(run, test) for run, (_, test) in zip(side, splits, strict=True)).mean() for side in runs
    )
    line = f"{weka.seconds / ours.seconds:5.1f}x  " + "  ".join(
        f"{m} {ours[m]:.4g} / {weka[m]:.4g}" for m in ours.index
    )
    if learner == "cfs":
        same = sum(set(a["columns"]) == set(b["columns"]) for a, b in zip(*runs, strict=True))
        chosen = ", ".join(splits[0][0].columns[runs[0][0]["columns"]])
        line += f"  same subset in {same} of {len(splits)}: {chosen:.60}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--learners", nargs="+", choices=PEERS, default=PEERS)
    arguments = parser.parse_args()
    print("table, learner, how many times faster ours is, then ours / Weka's")
    for table in arguments.tables:
        splits = make_splits(TABLES[table]())
        for learner in arguments.learners:
            print(f"{table:18}{learner:7}{compare(learner, splits)}", flush=True)


if __name__ == "__main__":
    main()

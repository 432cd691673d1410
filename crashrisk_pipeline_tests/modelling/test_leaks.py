import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.modelling.dataset import typed
from crashrisk_pipeline.modelling.leaks import leak_in

ROWS = 6000
HURT = np.arange(ROWS) % 2
CHANCE = np.random.default_rng(0).random(ROWS)


def leaking(columns, y):
    return {name for name, column in typed(pd.DataFrame(columns)).items() if leak_in(column, np.asarray(y, int))}


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(np.where(HURT ^ (CHANCE < 0.01), "head", "none"), id="the outcome renamed, with slips"),
        pytest.param(HURT * (1 + CHANCE), id="a cost that is zero for the unhurt"),
        pytest.param(np.where(HURT | (CHANCE < 0.1), "urban", None), id="blank for most of the unhurt"),
        pytest.param(np.where(HURT & (CHANCE < 0.4), "ward", None), id="filled for some of the hurt"),
        pytest.param(HURT * (CHANCE < 0.25), id="a count of the seriously hurt"),
        pytest.param(np.where(HURT | (CHANCE < 0.5), "urban", "-1"), id="a code for blank"),
    ],
)
def test_a_leak_is_stopped(column):
    assert leaking({"column": column}, HURT) == {"column"}


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(np.where(HURT ^ (CHANCE < 0.05), "motorcycle", "car"), id="strong but honest"),
        pytest.param(np.where(HURT & (CHANCE < 0.1), None, "belt"), id="blank for a few, who are all hurt"),
        pytest.param(np.where(CHANCE < 0.6, None, "belt"), id="blank at random"),
        pytest.param(np.arange(ROWS).astype(str), id="an id"),
        pytest.param(CHANCE, id="noise"),
    ],
)
def test_an_honest_column_passes(column):
    assert not leaking({"column": column}, HURT)


@pytest.mark.parametrize(("rows", "share"), [(40, 0.5), (300, 0.05), (5000, 0.004)])
def test_noise_is_no_leak_where_rows_or_outcomes_are_few(rows, share):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.integers(0, 6, (rows, 100))).mask(random.random((rows, 100)) < 0.3)
    assert not leaking(noise, np.arange(rows) < share * rows)


@pytest.fixture(scope="module")
def taichung(real_data):
    return pd.concat(pd.read_csv(path, dtype=str) for path in sorted(real_data.glob("taichung-2024/OpenData*")))


def test_of_all_taichungs_columns_only_the_injury_and_its_site_give_a_party_away(taichung):
    known = taichung[taichung["受傷程度"].isin(["1", "2", "3", "5"])]
    assert leaking(known, known["受傷程度"] != "3") == {"受傷程度", "主要傷處"}


def test_taichungs_road_columns_give_a_crash_away_and_vehicle_type_does_not(taichung):
    known = taichung[taichung["事故類別"] != "4"]
    road = [
        "道路類別",
        "道路型態",
        "事故位置",
        "路面鋪裝",
        "路面狀態",
        "路面缺陷",
        "障礙物",
        "視距",
        "號誌種類",
        "分向設施",
    ]
    honest = ["當事者區分(類別)", "天候", "區", "時"]
    assert leaking(known[road + honest], known["事故類別"] != "3") == set(road)


def test_brazils_casualty_counts_give_a_crash_away(real_data):
    crashes = pd.read_csv(next(real_data.glob("brazil-prf/datatran2019*")), sep=";", encoding="latin-1", dtype=str)
    is_serious = (crashes["mortos"] != "0") | (crashes["feridos_graves"] != "0")
    assert leaking(crashes, is_serious) == {"mortos", "feridos_graves", "classificacao_acidente"}

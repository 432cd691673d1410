"""The tables on which the learners are compared with Weka. In each, the last column is the class."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import real_data
from scipy.io import arff
from sklearn.datasets import load_digits, make_classification

WEKA_EXAMPLES = Path("/usr/share/doc/weka/examples")
TAICHUNG_COLUMNS = (
    "月 時 區 天候 道路類別 道路型態 事故位置 路面鋪裝 路面狀態 路面缺陷 障礙物 視距 號誌種類 號誌動作 分向設施 "
    "快車道或一般車道間 快慢車道間 路面邊線 事故類型及型態 保護裝備 當事者區分(類別) 車輛用途 當事者行動狀態 飲酒情形 "
    "車輛撞擊部位最初 肇事逃逸 職業"
)


def taichung() -> pd.DataFrame:
    """72,897 parties with 27 nominal columns, none missing: was the party hurt?"""
    files = sorted((real_data() / "taichung-2024").glob("OpenData_*.csv.gz"))
    parties = pd.concat([pd.read_csv(file, dtype=str) for file in files], ignore_index=True)
    known = parties[parties["受傷程度"].isin(["1", "2", "3", "5"])]
    table = known[TAICHUNG_COLUMNS.split()].assign(hurt=known["受傷程度"] != "3").dropna()
    return table.rename(columns={"保護裝備": "protection", "當事者區分(類別)": "vehicle", "車輛撞擊部位最初": "impact"})


def brazil() -> pd.DataFrame:
    """People in crashes of 2019, with nominal and numeric columns and missing values: four degrees of injury."""
    nominal = ["dia_semana", "uf", "causa_acidente", "tipo_acidente", "fase_dia", "condicao_metereologica"]
    nominal += ["tipo_pista", "tracado_via", "uso_solo", "tipo_veiculo", "tipo_envolvido", "sexo"]
    people = pd.read_csv(
        real_data() / "brazil-prf" / "acidentes2019.zip",
        sep=";",
        decimal=",",
        encoding="latin-1",
        na_values=["Não Informado", "Ignorado"],
        usecols=[*nominal, "km", "idade", "ano_fabricacao_veiculo", "estado_fisico"],
    )
    people["injury"] = people.pop("estado_fisico")
    return people.dropna(subset="injury")


def stats19() -> pd.DataFrame:
    """West Yorkshire's casualties, with nominal and numeric columns and missing values: killed or seriously hurt?"""
    folder = real_data() / "stats19-west-yorkshire-2024"
    casualties, crashes = (pd.read_csv(folder / f"{name}.csv.gz", na_values=-1) for name in ("casualties", "accidents"))
    joined = casualties.merge(crashes, on="collision_index")
    nominal = ["casualty_class", "sex_of_casualty", "casualty_type", "road_type", "junction_detail", "junction_control"]
    nominal += ["light_conditions", "weather_conditions", "urban_or_rural_area", "first_road_class", "day_of_week"]
    numeric = ["age_of_casualty", "casualty_imd_decile", "speed_limit", "number_of_vehicles", "latitude", "longitude"]
    table = joined[nominal + numeric].astype(dict.fromkeys(nominal, "category"))
    return table.assign(serious=joined["casualty_severity"] < 3)


def montreal() -> pd.DataFrame:
    """1,864 junctions with 50 numeric columns: were five or more pedestrians hurt?"""
    sites = pd.read_csv(real_data() / "montreal-intersections" / "data_final.csv.gz", sep=";")
    return sites.loc[:, "all_pedest":"ped_100"].drop(columns="acc").assign(risky=sites["acc"] >= 5)


def synthetic() -> pd.DataFrame:
    """20,000 rows of 15 continuous columns, 5% missing, and three classes."""
    X, y = make_classification(20_000, 15, n_informative=6, n_classes=3, flip_y=0.05, random_state=0)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def weka_example(name: str) -> pd.DataFrame:
    with (WEKA_EXAMPLES / f"{name}.arff").open(encoding="utf-8") as file:
        table = pd.DataFrame(arff.loadarff(file)[0])
    return table.replace(b"?", np.nan)


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "taichung": taichung,
    "brazil": brazil,
    "stats19": stats19,
    "montreal": montreal,
    "synthetic": synthetic,
    "digits": lambda: load_digits(as_frame=True).frame,
    **{
        name: partial(weka_example, name)
        for name in ("breast-cancer", "credit-g", "diabetes", "ionosphere", "segment-challenge", "vote")
    },
}

"""The place that a crash's text names: a junction or an address, with one key however it was spelled."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple


class Place(NamedTuple):
    kind: str | None = None  # "junction" or "address"; None for text that names only a street or an area
    key: str | None = None
    name: str | None = None  # for people to read
    area: str | None = None  # the county and district, where the text starts with them


_SPELLINGS = """
    st street str strasse saint, ave avenue av avenida, rd road, blvd boulevard boul bd, dr drive, ln lane, pl place,
    ct court, pkwy parkway pky, hwy highway, expy expressway expwy, fwy freeway, tpke turnpike, ter terrace terr,
    cres crescent, cir circle, sq square, trl trail, cl close, gdns gardens, brg bridge, rte route, plz plaza, mt mount,
    n north, s south, e east, w west, ne northeast, nw northwest, se southeast, sw southwest, ch chemin, rod rodovia,
    1 first, 2 second, 3 third, 4 fourth, 5 fifth, 6 sixth, 7 seventh, 8 eighth, 9 ninth, 10 tenth
"""
_SHORT = {word: words[0] for words in map(str.split, _SPELLINGS.split(",")) for word in words}
_NO_NAME = {"", "0", "n a", "na", "none", "null", "unknown", "unk", "unnamed", "unnamed rd", "not applicable", "無"}
_JOINER = re.compile(r"\s*[&@]\s*|\s+(?:and|at|/)\s+|(?<=[^\W\d]{2})\s*/\s*(?=\w{2})", re.IGNORECASE)
_HOUSE_FIRST = re.compile(r"\d+[a-z]? (?:\d+ )?(?!(?:st|ave|rd|pl|dr|ln|ct|ter)(?: [nsew]{1,2})?$)\w")
_HOUSE_LAST = re.compile(r"(?!.*\b(?:hwy|rte|interstate|state|county|exit|calle|carrera)\b).*[^\W\d]{4,}.* \d+[a-z]?$")
_NUMBERED_ROAD = re.compile(r"\b(?:st|ave|rd) \d+$")

_HAN = re.compile(r"[\u4e00-\u9fff]")
_HAN_JOINER = re.compile(r"[與与及、/&](?![^(]*\))")
_HAN_AREA = re.compile(
    r"(?P<area>(?P<county>[^區路街]{2}[縣市](?!場))?(?:[東西南北中]區|[^路街\d]{2,3}?區|[^路街\d]{2,3}?[鄉鎮市])?)"
    r"(?(county)(?:[^路街\d]{2}[里村](?![路街巷]|大道))?)(?P<rest>.*)"
)
_HAN_STREET = re.compile(r".+?(?:[路街]|大道)(?:[一二三四五六七八九]段)?(?:\d+巷)?(?:\d+弄)?|.+?[巷橋線道]")
_HAN_SPOT = re.compile(
    r"(?<![國\d])(?<!國道)\d+(?:[之-]\d+)?號(?!道)|\d(?:公里|k)|\d.?[燈電][桿杆]|[燈電][桿杆]\D{0,2}\d"
)
_HAN_FILLER = re.compile(r"(?:前0\.0公尺|附近|對面|前|旁|處)+$")
_HAN_LANE_MOUTH = re.compile(r"((.+?)\d+[巷弄])口")
_HAN_NUMBER = re.compile(r"(?<!\d)[1-9](?=[段路街])")
_HAN_SECTION = re.compile(r"[一二三四五六七八九]段$")
_HAN_COUNTY = re.compile(r"[^區路街]{2}[縣市].{1,3}[區鄉鎮市]")


def read_place(street: str | None, cross_street: str | None, address: str | None) -> Place:
    street, cross_street, address = (_tidy(text) for text in (street, cross_street, address))
    if street and cross_street and (junction := _junction([street, cross_street])):
        return junction
    places = [_read_chinese(text) if _HAN.search(text) else _read_latin(text) for text in (address, street) if text]
    return max(places, key=lambda place: place.kind is not None, default=Place())


@lru_cache(maxsize=100_000)
def street_key(street: str) -> str:
    """One spelling for each street: "West 42nd Street" is "w 42 st", and "臺灣大道四段" is "台灣大道"."""
    text = _tidy(street).casefold()
    if _HAN.search(text):
        text = _chinese_spelling(text)
        street_alone = _HAN_STREET.match(text)
        # A road's sections change at the big junctions, so one crossing is written with either.
        return _HAN_SECTION.sub("", street_alone.group() if street_alone else text.removesuffix("口"))
    plain = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFD", text))
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", unicodedata.normalize("NFC", plain))
    return " ".join(_SHORT.get(word, word) for word in re.split(r"[\s.,;:#\"()-/]+", plain) if word)


def _tidy(text: str | None) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).strip("\"' ") if text else ""


def _readable(text: str) -> str:
    return " ".join(word.capitalize() for word in text.split()) if text.isupper() or text.islower() else text


def _junction(streets: list[str]) -> Place | None:
    named = {key: street for street in streets if (key := street_key(street)) not in _NO_NAME}
    if len(named) < 2:
        return None
    keys = sorted(named)
    return Place("junction", " & ".join(keys), " & ".join(_readable(named[key]) for key in keys))


def _read_latin(text: str) -> Place:
    if junction := _junction(_JOINER.split(text.split(",")[0])):
        return junction
    key = street_key(text)
    first_part = street_key(text.split(",")[0])
    if _HOUSE_FIRST.match(first_part) or (_HOUSE_LAST.match(key) and not _NUMBERED_ROAD.search(key)):
        return Place("address", key, _readable(text))
    return Place(name=_readable(text))


def _chinese_spelling(text: str) -> str:
    text = text.replace(" ", "").replace("臺", "台")
    return _HAN_NUMBER.sub(lambda digit: "一二三四五六七八九"[int(digit.group()) - 1], text)


def _without_area(text: str) -> str:
    """The national files repeat the county and district before each street, at times twice."""
    while _HAN_COUNTY.match(text) and (parts := _HAN_AREA.match(text)) and parts["area"]:
        text = parts["rest"]
    return text


def _read_chinese(text: str) -> Place:
    parts = _HAN_AREA.match(text)
    area, rest = (parts["area"].replace("臺", "台") or None, parts["rest"]) if parts else (None, text)
    streets = [_without_area(part.strip()) for part in _HAN_JOINER.split(rest)]
    if len(streets) == 1 and (lane := _HAN_LANE_MOUTH.match(streets[0])):
        streets = list(lane.groups())
    if junction := _junction(streets):
        return junction._replace(name=text, area=area)
    key = _HAN_FILLER.sub("", _chinese_spelling(streets[0].casefold()))
    return Place("address", key, text, area) if _HAN_SPOT.search(key) else Place(name=text, area=area)

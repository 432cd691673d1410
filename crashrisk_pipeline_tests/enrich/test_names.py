import pytest

from crashrisk_pipeline.enrich.names import read_place


@pytest.mark.parametrize(
    "spellings",
    [
        [
            ("Main St", "Oak Ave", None),
            ("OAK AVENUE      ", " main  street", None),
            (None, None, "Main St. & Oak Av"),
            (None, None, "oak avenue AND Main Street, Springfield"),
            (None, None, "Main St/Oak Ave"),
            ("Main Street at Oak Ave", None, None),
            ("Main St", "Oak Ave", "12 Main St"),
        ],
        [("West 42nd Street", "Fifth Avenue", None), ("5 AVE", "W 42 ST", None)],
        [("Boulevard René-Lévesque", "St John's Rd", None), ("Saint Johns Road", "BOUL RENE LEVESQUE", None)],
        [
            (None, None, "大安區仁愛路4段與敦化南路1段口"),
            (None, None, '"大安區敦化南路一段與仁愛路四段口"'),
            (None, None, "大安區仁愛路３段、敦化南路1段路口東南側"),
            (None, None, "臺北市大安區敦化南路1段口 / 台北市大安區仁愛里仁愛路四段附近"),
            ("仁愛路四段", "敦化南路1段", None),
        ],
        [(None, None, "信義區莊敬路239巷口"), (None, None, "信義區莊敬路239巷與莊敬路口")],
        [(None, None, "中區臺灣大道一段與經貿2路口"), (None, None, "中區經貿二路及台灣大道1段口")],
    ],
)
def test_a_junction_has_one_key_however_it_is_written(spellings):
    places = [read_place(*spelling) for spelling in spellings]
    assert {place.kind for place in places} == {"junction"}
    assert len({place.key for place in places}) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1272      EAST 48 STREET ", "1272 E 48th St."),
        ("Hauptstraße 12", "HAUPTSTRASSE 12"),
        ("Rua Augusta, 1500", "rua augusta 1500"),
        ("臺北市信義區松山路220號前0.0公尺附近", "信義區松山路220號"),
        ("屏東縣枋山鄉台1線 458公里900.0公尺處", "屏東縣枋山鄉臺1線458公里900.0公尺"),
    ],
)
def test_so_has_an_address(one, other):
    one, other = read_place(None, None, one), read_place(None, None, other)
    assert (one.kind, one.key) == ("address", other.key)


def test_different_places_have_different_keys():
    texts = [
        *("Main St & Oak Ave", "Main St & Oak St", "N Main St & Oak Ave", "12 Main St", "14 Main St"),
        *("大橋一街與中山南路口", "大橋二街與中山南路口", "大橋一街與中山南路195巷口", "松山路1段2號", "松山路2段2號"),
        *("चाँदनी चौक & राज पथ", "चाँदनी चौक & रोज पथ"),
    ]
    assert len({read_place(None, None, text).key for text in texts} - {None}) == len(texts)


@pytest.mark.parametrize(
    "text",
    [
        *("East 52 Street", "5th Avenue", "Highway 101", "A61", "0", "", "Main St & Main Street", "Main St & Unknown"),
        *("高雄市鳳山區中正路前0.0公尺", "新竹縣新豐鄉", "士林區福華路 / 臺北市士林區福華路", "大樹區國道3號"),
    ],
)
def test_a_street_or_an_area_alone_is_no_place(text):
    assert read_place(None, None, text).key is None


@pytest.mark.parametrize(
    ("text", "area", "key"),
    [
        ("中正區市民大道與林森北路口", "中正區", "市民大道 & 林森北路"),
        ("桃園市平鎮區湧光路5號", "桃園市平鎮區", "湧光路5號"),
        ("西區美村路5號", "西區", "美村路5號"),
        ("彰化縣彰化市東芳里環河南路5號", "彰化縣彰化市", "環河南路5號"),
    ],
)
def test_a_chinese_address_is_parted_from_its_area(text, area, key):
    place = read_place(None, None, text)
    assert (place.area, place.key) == (area, key)

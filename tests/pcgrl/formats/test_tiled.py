import base64
import gzip
import itertools
import json
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
import pytiled_parser
import pytmx
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats.reading import read_sketch
from rlkernel_pcgrl.games.zelda import Zelda
from tests.pcgrl import drawn
from tests.support import invoke

ZELDA = Zelda()
NAMES = ZELDA.legend.names
IDS = {name: 10 + 3 * index for index, name in enumerate(NAMES)}
ART = """<tileset version="1.10" name="art" tilewidth="16" tileheight="32"
tilecount="64" columns="8"><image source="art.png" width="128" height="256"/></tileset>"""
CLASSES = "".join(f'<tile id="{n}" type="{name.title()}"/>' for n, name in enumerate(NAMES))
TMX = f"""<?xml version="1.0" encoding="UTF-8"?>
<map orientation="orthogonal" width="3" height="1" tilewidth="8" tileheight="8" infinite="0">
 <tileset firstgid="1">{CLASSES}</tileset>
 <layer name="ground"><data encoding="csv">3,4,5</data></layer>
</map>"""
PACKERS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress}


@pytest.fixture(scope="module")
def levels():
    golden = rlkernel_pcgrl.check(Path(__file__).parents[1] / "golden/zelda.jsonl", ZELDA)
    return list(itertools.islice(golden, 3))


def read(file, **options):
    (level,) = rlkernel_pcgrl.check(file, ZELDA, **options)
    return level.map.tolist()


def test_pytmx_finds_each_tile_and_its_picture(levels):
    rlkernel_pcgrl.write_levels(levels, "été/level.tmx")
    tiled = pytmx.TiledMap("été/level-003.tmx")
    walled = np.pad(levels[2].map, 1, constant_values=1)
    drawn = Image.new("RGB", (24 * tiled.width, 24 * tiled.height))
    for x, y, (file, (left, top, width, height), _) in tiled.layers[0].tiles():
        assert tiled.get_tile_properties(x, y, 0)["type"] == NAMES[walled[y, x]]
        with Image.open(file) as tiles:
            drawn.paste(tiles.crop((left, top, left + width, top + height)), (24 * x, 24 * y))
    env = rlkernel_pcgrl.LevelEnv(render_mode="rgb_array")
    env.reset(options={"map": levels[2].map})
    assert np.array_equal(drawn, env.render())
    stats = {name.replace("-", "_"): value for name, value in levels[2].stats.items()}
    assert tiled.properties == stats | {"outer_wall": True, "game": "zelda"}


@pytest.mark.parametrize("suffix", ["tmx", "tmj"])
def test_properties_have_names_that_godot_takes_and_only_what_blocks_is_a_body(suffix):
    game = drawn.DUNGEON.replace("treasures:", "2 Trésors:").replace("way:", "outer-wall:")
    Path("art.tsx").write_text(ART)
    ids = {"floor": 0, "wall": 1, "water": 2, "grass": 3, "spikes": 4, "key1": 5}
    found = drawn.levels(game, drawn.FLOORS)
    rlkernel_pcgrl.write_levels(found, f"a.{suffix}", tileset="art.tsx", tile_ids=ids, objects=True)
    tiled = pytiled_parser.parse_map(Path(f"a-001.{suffix}"))
    assert len(tiled.properties) == 5
    assert all(name.isascii() and name.isidentifier() for name in tiled.properties)
    nodes = {o.name: o.properties["godot_node_type"] for o in tiled.layers[-1].tiled_objects}
    areas = dict.fromkeys(["player", "exit", "key1", "key2", "treasure"], "area")
    assert nodes == areas | {"door1": "staticbody", "door2": "staticbody"}


@pytest.mark.parametrize(
    "art", [None, ART, ART.replace("<tileset ", '<tileset objectalignment="center" ')]
)
def test_a_door_that_fills_a_rectangle_is_one_object(art):
    found, options = drawn.levels(drawn.SMALL_KEYS, drawn.WIDE_DOORS), {}
    if art:
        Path("art.tsx").write_text(art)
        ids = {name: index for index, name in enumerate(found[0].game.legend.names)}
        options = {"tileset": "art.tsx", "tile_ids": ids}
    rlkernel_pcgrl.write_levels(found, "a.tmx", objects=True, **options)
    tiled = pytiled_parser.parse_map(Path("a-001.tmx"))
    doors = [each for each in tiled.layers[-1].tiled_objects if each.name.startswith("door")]
    sizes = [np.divide(each.size, tiled.tile_size).tolist() for each in doors]
    assert sizes == [[1, 2], [2, 1], [2, 1], [1, 1], [1, 1], [1, 1]]
    locks = [(each.properties["opened_by"], each.properties["uses_key"]) for each in doors]
    assert locks[:2] == [("key1", True), ("key2", False)]
    assert drawn.rows(rlkernel_pcgrl.check("a-001.tmx", "game.yaml")) == drawn.rows(found)


def test_a_map_with_hyphens_in_its_properties_is_read_alike(levels):
    Path("art.tsx").write_text(ART)
    rlkernel_pcgrl.write_levels(levels[:1], "a.tmx", tileset="art.tsx", tile_ids=IDS)
    text = Path("a-001.tmx").read_text()
    assert text.count("_") == 4
    Path("b.tmx").write_text(text.replace("_", "-"))
    assert read("b.tmx") == levels[0].map.tolist()


@pytest.mark.parametrize("suffix", ["tmx", "tmj"])
@pytest.mark.parametrize("wall", [True, False])
def test_pytiled_parser_and_check_read_maps_with_a_users_tileset(levels, suffix, wall):
    Path("art.tsx").write_text(ART)
    rlkernel_pcgrl.write_levels(
        levels, f"out/a.{suffix}", tileset="art.tsx", tile_ids=IDS, wall=wall
    )
    files = sorted(Path("out").iterdir())
    for file, level in zip(files, levels, strict=True):
        tiled = pytiled_parser.parse_map(file)
        tiles = np.pad(level.map, int(wall), constant_values=1)
        assert tiled.layers[0].data == (11 + 3 * tiles).tolist()
        assert (tiled.tilesets[1].name, tiled.tile_size) == ("art", (16, 32))
        assert read(file) == level.map.tolist()
    lines = invoke("pcgrl", "check", *files, "--game", "zelda", "--json").stdout.splitlines()
    assert list(map(json.loads, lines)) == [level.verdict() for level in levels]


def test_a_tileset_that_lacks_a_tile_and_a_longer_series_are_refused(levels):
    Path("art.tsx").write_text(ART)
    for ids, message in [({"empty": 0}, "no tile stands for solid"), (IDS | {"key": 64}, "id 64")]:
        with pytest.raises(rlkernel.InputError, match=message):
            rlkernel_pcgrl.write_levels(levels, "a.tmx", tileset="art.tsx", tile_ids=ids)
    rlkernel_pcgrl.write_levels(levels, "a.tmx")
    with pytest.raises(rlkernel.InputError, match=r"a-003\.tmx is from another series"):
        rlkernel_pcgrl.write_levels(levels[:2], "a.tmx")


def packed(gids, compression):
    return base64.b64encode(PACKERS[compression](np.asarray(gids, "<u4").tobytes())).decode()


def as_tmx(gids, first, form, external):
    if form == "xml":
        data = "<data>" + "".join(f'<tile gid="{g}"/>' if g else "<tile/>" for g in gids.flat)
    elif form == "csv":
        data = '<data encoding="csv">\n' + ",\n".join(",".join(map(str, row)) for row in gids)
    else:
        data = f'<data encoding="base64" compression="{form}">\n   {packed(gids, form)}\n'
    ours = ' source="décor/tiles.tsx">' if external else f">{CLASSES}"
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<map width="{gids.shape[1]}" height="{len(gids)}"><tileset firstgid="{first}"{ours}</tileset>
<group><layer>{data}</data></layer></group></map>"""


def as_tmj(gids, first, form, external):
    layer = {"data": gids.ravel().tolist()}
    if form in PACKERS:
        layer = {"data": packed(gids, form), "encoding": "base64", "compression": form}
    classes = [{"id": n, "class": name} for n, name in enumerate(NAMES)]
    ours = {"firstgid": first} | ({"source": "décor/tiles.tsx"} if external else {"tiles": classes})
    size = {"width": gids.shape[1], "height": len(gids)}
    return json.dumps(size | {"tilesets": [ours], "layers": [layer]}, indent=1, ensure_ascii=False)


@given(
    sketch=arrays(np.int64, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-1, 7)),
    first=st.integers(1, 5000),
    flips=st.integers(0, 15),
    form=st.sampled_from(["xml", "csv", *PACKERS]),
    external=st.booleans(),
    suffix=st.sampled_from(["tmx", "TMX", "tmj", "json"]),
    windows=st.booleans(),
)
def test_a_map_is_read_however_it_was_saved(
    tmp_path_factory, sketch, first, flips, form, external, suffix, windows
):
    folder = tmp_path_factory.getbasetemp()
    (folder / "décor").mkdir(exist_ok=True)
    (folder / "décor/tiles.tsx").write_text(f"<tileset>{CLASSES}</tileset>")
    gids = np.where(sketch < 0, 0, sketch + first + (flips << 28))
    text = (as_tmx if suffix.lower() == "tmx" else as_tmj)(gids, first, form, external)
    saved = {"encoding": "utf-8-sig", "newline": "\r\n"} if windows else {"encoding": "utf-8"}
    (folder / f"map.{suffix}").write_text(text, **saved)
    assert np.array_equal(read_sketch(folder / f"map.{suffix}", ZELDA), sketch)


def test_the_topmost_visible_tile_counts_in_any_tileset():
    above = """<tileset firstgid="50"><tile id="2" type="bat"/></tileset>
    <tileset firstgid="90" source="unused.tsx"/>
    <layer><data encoding="csv">52,0,0</data></layer>
    <group visible="0"><layer><data encoding="csv">2,2,2</data></layer></group>
    <objectgroup><object gid="8" x="17" y="8" width="8" height="8"/>
    </objectgroup></map>"""
    Path("a.tmx").write_text(TMX.replace("</map>", above))
    assert read("a.tmx") == [[5, 3, 7]]
    assert read("a.tmx", tile_ids={"Solid": 3}) == [[5, 1, 7]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TMX, " \n", "a.tmx is empty"),
        ("</map>", "", "not as Tiled saves it: no element found: line 5"),
        ('width="3"', "", "it lacks 'width'"),
        ('width="3"', 'width="2000000000"', "the limit is 1000 a side"),
        ('infinite="0"', 'infinite="1"', "is not saved in chunks"),
        ("orthogonal", "hexagonal", "must be orthogonal"),
        ("3,4,5", "3,4", "'ground' has fewer tiles than the map's 3"),
        ("3,4,5", "3,40,5", "the tile at 1, 0 is none of empty, solid"),
        ("3,4,5", "3,4,0", "no tile at 2, 0"),
        ('"csv">3,4,5', '"base64" compression="lz4">AAAA', "choose another Tile Layer Format"),
        ('"csv">3,4,5', '"base64" compression="zstd">AAAA', "'ground' is damaged"),
        ('"csv">3,4,5', '"base64" compression="zlib">AAAA', "not as Tiled saves it"),
        ('firstgid="1"', 'firstgid="1" source="gone.tsx"', "a.tmx: cannot read gone.tsx"),
    ],
    ids=range(13),
)
def test_a_map_that_cannot_be_read_is_refused_with_the_cause(old, new, message):
    Path("a.tmx").write_text(TMX.replace(old, new))
    with pytest.raises(rlkernel.InputError, match=message):
        read("a.tmx")


def test_a_layer_is_unpacked_no_further_than_its_map():
    layer = f'"base64" compression="zlib">{packed(np.zeros(5_000_000), "zlib")}'
    Path("a.tmx").write_text(TMX.replace('"csv">3,4,5', layer))
    tracemalloc.start()
    with pytest.raises(rlkernel.InputError, match="has more tiles"):
        read("a.tmx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


@given(
    st.sampled_from(["tmx", "tmj"]),
    st.floats(0, 1),
    st.integers(0, 9),
    st.text('"<>[]{},-.19e', max_size=3),
)
@settings(max_examples=200)
def test_a_damaged_map_is_read_or_refused_but_never_crashes(
    tmp_path_factory, suffix, at, cut, patch
):
    text = TMX if suffix == "tmx" else as_tmj(np.array([[3, 4, 5]]), 1, "csv", False)
    place, file = int(at * len(text)), tmp_path_factory.getbasetemp() / f"damaged.{suffix}"
    file.write_text(text[:place] + patch + text[place + cut :])
    try:
        said = read(file)
    except rlkernel.InputError as error:
        said = str(file) in str(error)
    assert said

"""Training on an image's labelled pixels, and writing maps."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import quick, run
from envi_files import (
    BANDS,
    WAVELENGTHS,
    band_shape,
    smooth_field,
    squares,
    unrelated_spectra,
    write_classes,
    write_cube,
    write_envi,
)
from matplotlib.image import imread
from scipy.spatial import KDTree

from automl.api.reading import load_table
from automl.data.cube import Cube, open_cube
from automl.data.images import labelled_pixels, with_regions
from automl.errors import UserError
from automl.model import maps
from automl.plugin import Reader, ReadOptions, Table
from automl.plugin.registry import registry

SCENE = (72, 72)
LAYOUT = np.array([[1, 2, 1, 2], [2, 1, 2, 1], [1, 2, 1, 2]])
CODES = squares(LAYOUT, 4, 1)
FAT = 10 + smooth_field(np.random.default_rng(1), CODES.shape, 2)
MAP_INFO = "{UTM, 1, 1, 500000, 4100000, 30, 30, 50, North, WGS-84}"


def spectra_with(signal, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.01, (*signal.shape, BANDS))
    return 1 + 0.1 * signal[..., None] * band_shape(8) + noise


def pixels_of(cube, labels, *more_formats, **options):
    return labelled_pixels(cube, labels, [*registry().readers(), *more_formats], ReadOptions(), **options)


def write_map(model, source, out="map.hdr", *more_formats, explain=False, progress=lambda done, total: None):
    formats = [*registry().readers(), *more_formats]
    return maps.write_map(
        model, source, Path(out), formats, ReadOptions(), resample=False, explain=explain, progress=progress
    )


def bands_of(path):
    cube = open_cube(path, registry().readers())
    planes = cube.read_lines(0, cube.height).T.reshape(-1, cube.height, cube.width)
    return dict(zip(cube.band_names, planes, strict=True))


def raman_map(spectra):
    """A map whose stage runs in no order and misses its marks, and a reader that gives it."""
    rng = np.random.default_rng(0)
    order = rng.permutation(spectra[..., 0].size)
    y, x = np.divmod(order, spectra.shape[1]) * np.array([[5.0], [2.0]]) - 30 + rng.normal(0, 0.02, (2, len(order)))
    columns = {"x": list(map(str, x)), "y": list(map(str, y))}
    table = Table(spectra.reshape(-1, BANDS)[order], WAVELENGTHS, columns, positions=("x", "y"))
    Path("scan.raman").write_text("a map")
    return table, order, Reader("raman", "A map", suffixes=["raman"], read=lambda path, options: [table])


@pytest.fixture(scope="module")
def fat_model():
    return quick(spectra_with(FAT).reshape(-1, BANDS)[::3], FAT.ravel()[::3], axis=WAVELENGTHS, trials=3)


# Labels


def test_a_classification_labels_its_pixels():
    spectra = spectra_with(CODES)
    table = pixels_of(write_cube(spectra, interleave="bil"), write_classes(CODES, ["wheat", "rye"]))
    x, y = (table.numbers(name).astype(int) for name in table.positions)
    assert (list(table.columns), table.group) == (["id", "x", "y", "class", "region"], "region")
    assert table.columns["class"] == [["", "wheat", "rye"][int(code)] for code in CODES[y, x]]
    np.testing.assert_allclose(table.spectra, spectra[y, x], rtol=1e-6)
    assert (len(table), len(set(table.columns["region"]))) == (192, 12)
    assert "240 pixels of class 0 ('Unclassified') count as unlabelled" in " ".join(table.notes)


def test_a_float_image_has_a_band_per_target():
    values = np.dstack([np.where(CODES > 0, FAT, np.nan), np.where(CODES == 1, 0.25, -1)])
    labels = write_envi("labels", values, band_names=["fat", "ash"], data_ignore_value=-1)
    table = pixels_of(write_cube(spectra_with(FAT)), labels)
    np.testing.assert_allclose(table.numbers("fat"), FAT[CODES > 0], rtol=1e-6)
    assert (set(table.columns["ash"]), len(set(table.columns["region"]))) == ({"0.25", ""}, 12)


def test_pixels_and_bands_without_data_are_left_out_and_counted():
    spectra = spectra_with(CODES)
    spectra[1, 1], spectra[1, 2, 5], spectra[..., 0] = np.nan, np.nan, np.nan
    table = pixels_of(write_cube(spectra), write_classes(CODES))
    assert table.spectra.shape == (190, BANDS - 1)
    assert sum(note.startswith("Left out 1 ") for note in table.notes) == 3


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (lambda: write_classes(CODES.T), "24 lines of 18 pixels, but cube.hdr has 18 lines of 24"),
        (lambda: write_classes(0 * CODES), "labels no pixel"),
        (lambda: write_classes(CODES, ["a"]), "class 2, which has no name"),
        (lambda: write_envi("labels", np.ones((18, 24, 40))), "is a cube and not its labels"),
        (lambda: write_envi("labels", FAT, band_names=["x"]), "band named 'x'"),
    ],
)
def test_labels_that_do_not_fit_are_refused(labels, cause):
    with pytest.raises(UserError, match=cause):
        pixels_of(write_cube(spectra_with(CODES)), labels())


def test_too_many_pixels_are_sampled_from_whole_areas(monkeypatch):
    monkeypatch.setattr("automl.data.images._MOST_PIXELS", 60)
    files = write_cube(spectra_with(CODES)), write_classes(CODES)
    table = pixels_of(*files)
    assert table.columns == pixels_of(*files).columns
    assert (len(table), len(set(table.columns["region"]))) == (60, 12)
    assert "a random 60 of the 192" in " ".join(table.notes)


def test_a_sample_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr("automl.data.images._MOST_PIXELS", 20)
    codes = np.ones_like(CODES)
    codes[3, 3] = 2
    assert "b" in pixels_of(write_cube(spectra_with(codes)), write_classes(codes)).columns["class"]


def test_a_raman_map_is_labelled_by_an_image_or_a_table():
    table, order, reader = raman_map(spectra_with(CODES))
    labels = [["", "a", "b"][int(code)] for code in CODES.ravel()[order]]
    by_image = pixels_of("scan.raman", write_classes(CODES), reader)
    by_table = with_regions(replace(table, columns=table.columns | {"phase": labels}))
    assert by_image.columns["class"] == list(filter(None, labels))
    assert by_table.group == "region"
    assert len(set(by_image.columns["region"])) == len(set(by_table.columns["region"]) - {"unlabelled"}) == 12


# Regions


def unrelated_labels(kind, rng):
    chequered = rng.permutation(np.arange(36) % 2 + 1).reshape(6, 6)
    if kind == "field":
        return write_envi("labels", smooth_field(rng, SCENE, 5))
    if kind == "contours":
        return write_envi("labels", np.round(2 * smooth_field(rng, SCENE, 5)))
    layouts = {
        "squares": squares(chequered, 8, 2),
        "one area each": np.pad(squares([[1, 2]], 24, 6), ((18, 18), (0, 0))),
        "scattered pixels": squares(chequered, 12, 0) * (rng.random(SCENE) < 0.2),
    }
    return write_classes(layouts[kind])


def skill(table, groups):
    """How far labels agree with those of the nearest spectrum in another fold: 0 is chance, and 1 is perfect."""
    y = np.array(table.columns["class"]) == "a" if "class" in table.columns else table.numbers("value")
    folds, guesses = np.unique(groups, return_inverse=True)[1] % 10, np.empty(len(y))
    for fold in np.unique(folds):
        held = folds == fold
        guesses[held] = y[~held][KDTree(table.spectra[~held]).query(table.spectra[held])[1]]
    return np.corrcoef(guesses, y)[0, 1]


@pytest.mark.parametrize("kind", ["squares", "one area each", "scattered pixels", "field", "contours"])
def test_regions_show_no_skill_where_there_is_none_and_pixels_do(kind):
    tables = [
        pixels_of(write_cube(unrelated_spectra(rng, SCENE)), unrelated_labels(kind, rng))
        for rng in map(np.random.default_rng, range(4))
    ]
    assert np.mean([skill(table, table.columns["region"]) for table in tables]) < 0.1
    assert skill(tables[0], tables[0].columns["id"]) > 0.4


def test_a_single_area_is_cut_with_gaps_and_a_caution():
    rng = np.random.default_rng(0)
    files = write_cube(unrelated_spectra(rng, SCENE)), unrelated_labels("one area each", rng)
    table, whole = pixels_of(*files), pixels_of(*files, gaps=False)
    points, regions = np.column_stack([table.numbers("x"), table.numbers("y")]), np.array(table.columns["region"])
    one, other = KDTree(points).query_pairs(5, output_type="ndarray").T
    assert (regions[one] == regions[other]).all()
    assert (len(set(regions)), len(whole)) == (8, 2 * 24 * 24)
    assert "The class and the area cannot be told apart" in " ".join(table.warnings)
    assert f"Left out {len(whole) - len(table)} pixels in the gaps" in table.notes[-1]


def test_near_areas_with_unrelated_labels_stay_apart_and_whole():
    rng = np.random.default_rng(0)
    table = pixels_of(write_cube(unrelated_spectra(rng, SCENE)), unrelated_labels("squares", rng))
    assert (len(table), len(set(table.columns["region"]))) == (36 * 64, 36)


def test_a_search_finds_no_skill_in_two_areas_unless_it_validates_on_pixels():
    rng = np.random.default_rng(0)
    table = pixels_of(write_cube(unrelated_spectra(rng, SCENE)), unrelated_labels("one area each", rng))
    ungrouped = Table(table.spectra, table.axis, {"class": table.columns["class"]})
    by_region, by_pixel = (quick(own, task="classification", trials=2).estimate["class"] for own in (table, ungrouped))
    assert by_region["accuracy"] < 0.55 < 0.65 < by_pixel["accuracy"]


def test_objects_that_touch_are_kept_whole():
    rng = np.random.default_rng(0)
    values = squares(rng.normal(10, 1, (6, 6)), 6, 0)
    spectra = spectra_with(squares(rng.normal(size=(6, 6)), 6, 0))
    table = pixels_of(write_cube(spectra), write_envi("labels", values))
    assert len(set(zip(table.columns["value"], table.columns["region"], strict=True))) == 36


# Maps


def test_a_class_map_from_labels_to_legend():
    names = ["wheat $_^$", "rye"]
    spectra = spectra_with(CODES)
    spectra[0, 0, 3] = 9
    cube = write_cube(spectra, map_info=MAP_INFO)
    model = quick(cube, reference=write_classes(CODES, names), task="classification", trials=3)
    written = write_map(model, cube)
    bands, header = bands_of("map.hdr"), Path("map.hdr").read_text()
    assert {"class", "p_rye", "p_wheat $_^$", "in_domain"} <= set(bands) == set(written.bands)
    assert "class names = {Unclassified, rye, wheat $_^$}" in header
    assert f"map info = {MAP_INFO}" in header
    assert np.array_equal(bands["class"][CODES > 0], 3 - CODES[CODES > 0])
    assert written.flagged == (bands["in_domain"] == 0).sum() > 0


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
def test_a_map_in_pieces_holds_the_predictions_of_the_whole(fat_model, interleave, monkeypatch):
    spectra = spectra_with(FAT, seed=1).astype("f4")
    expected = fat_model.predict_frame(spectra.reshape(-1, BANDS), explain=True).select_dtypes(["number", "bool"])
    spectra[:5], spectra[7, 3, 2] = np.nan, np.inf
    absent = ~np.isfinite(spectra).all(axis=2)
    monkeypatch.setattr("automl.data.cube._VALUES_AT_A_TIME", 4 * 24 * BANDS)
    monkeypatch.setattr(maps, "_PIXELS_AT_A_TIME", 50)
    told, cube = [], write_cube(spectra, interleave=interleave)
    written = write_map(fat_model, cube, explain=True, progress=lambda *counts: told.append(counts))
    bands = bands_of("map.hdr")
    assert list(bands) == list(expected)
    for name, band in bands.items():
        whole = np.where(absent, np.nan, expected[name].to_numpy(float).reshape(band.shape))
        np.testing.assert_allclose(band, whole, atol=1e-4)
    assert (written.pixels, written.predicted) == (432, 311)
    assert "121 pixels have no data" in written.notes[-1] and "x 3, y 7" in written.notes[-1]
    assert told == sorted(told) and len(told) > 7 and told[-1] == (432, 432)


def test_any_reader_can_give_an_image_and_is_asked_for_a_few_lines_at_a_time(fat_model, monkeypatch):
    monkeypatch.setattr("automl.data.cube._VALUES_AT_A_TIME", 2 * 24 * BANDS)
    spectra, asked = spectra_with(FAT), []

    def read_lines(start, stop):
        asked.append(stop - start)
        return spectra[start:stop].reshape(-1, BANDS)

    cube = Cube(name="scene.own", height=18, width=24, axis=WAVELENGTHS, read_lines=read_lines)
    reader = Reader("own", "", suffixes=["own"], read=None, open_image={Path("scene.own"): cube}.get)
    Path("scene.own").write_text("an image")
    assert write_map(fat_model, "scene.own", "map.hdr", reader).predicted == 432
    assert len(pixels_of("scene.own", write_classes(CODES), reader, gaps=False)) == 192
    assert max(asked) == 2


def test_a_map_from_the_command_line_says_what_it_converted():
    quick(write_cube(spectra_with(FAT)), reference=write_envi("fat", FAT, band_names=["fat"]), trials=2).save(
        "m.automl"
    )
    write_cube(spectra_with(FAT, seed=1), "new", wavelength=WAVELENGTHS / 1000, wavelength_units="Micrometers")
    said = run("predict", "m.automl", "--data", "new.img", "--out", "map.hdr")
    assert said.count("Converted the axis from µm to nm") == 1
    assert np.abs(bands_of("map.hdr")["fat"] - FAT).mean() < 0.1


def test_a_raman_map_is_put_on_its_grid(fat_model):
    spectra = spectra_with(FAT, seed=1)
    write_map(fat_model, "scan.raman", "map.hdr", raman_map(spectra)[2])
    np.testing.assert_allclose(bands_of("map.hdr")["y"].ravel(), fat_model.predict(spectra.reshape(-1, BANDS)), 1e-5)


def test_one_flagged_pixel_shows_in_the_picture_of_a_thinned_map(fat_model, monkeypatch):
    monkeypatch.setattr("automl.model.map_picture._LONGEST_SIDE", 8)
    spectra, red = spectra_with(10 + 0.1 * (FAT - 10)), []
    for spike in (0, 5):
        spectra[4, 4, 3] += spike
        write_map(fat_model, write_cube(spectra))
        picture = imread("map.png")
        red.append(((picture[..., 0] > 0.65) & (picture[..., 1] < 0.35)).sum())
    assert red[1] > red[0] + 1000


@pytest.mark.parametrize("name", ["map.hdr", "map.img", "map.png", "map"])
@pytest.mark.parametrize("after_a_map", [False, True])
def test_no_file_of_the_users_is_replaced(fat_model, name, after_a_map):
    cube = write_cube(spectra_with(FAT))
    if after_a_map:
        write_map(fat_model, cube)
    Path(name).write_text("mine")
    with pytest.raises(UserError, match="Give another --out"):
        write_map(fat_model, cube)
    assert Path(name).read_text() == "mine"


def test_a_failed_run_leaves_the_earlier_map_and_a_good_one_replaces_it(fat_model):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    def files():
        return {path.name: path.read_bytes() for path in Path("maps").iterdir()}

    write_map(fat_model, write_cube(spectra_with(FAT)), "maps/fat.hdr")
    earlier, cube = files(), write_cube(spectra_with(FAT[::-1]))
    with pytest.raises(KeyboardInterrupt):
        write_map(fat_model, cube, "maps/fat.hdr", progress=interrupt)
    with pytest.raises(UserError, match="none holds data"):
        write_map(fat_model, write_cube(spectra_with(FAT * np.nan), "empty"), "maps/fat.hdr")
    assert files() == earlier
    write_map(fat_model, cube, "maps/fat.hdr")
    assert [files()[name] != content for name, content in earlier.items()] == [True] * 3


def test_a_cube_is_read_once_however_its_files_are_given():
    write_envi("cube", spectra_with(FAT), ending=".dat", wavelength=WAVELENGTHS)
    assert [len(load_table(data)) for data in (".", "cube.dat", ["cube.dat", "cube.hdr"])] == [FAT.size] * 3


def test_an_image_model_is_scored_on_all_pixels_and_refitted():
    cube, labels = write_cube(spectra_with(FAT)), write_envi("fat", FAT, band_names=["fat"])
    quick(cube, reference=labels, trials=2).save("m.automl")
    data = ["m.automl", "--data", write_cube(spectra_with(FAT, seed=1), "new"), "--reference", labels]
    assert json.loads(run("evaluate", *data, "--json"))["targets"]["fat"]["rows"] == FAT.size
    assert "by 'region'" in run("refit", *data, "--out", "renewed.automl")

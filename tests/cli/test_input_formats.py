"""NumPy's, pandas', openPMD's and Tipsy's files, glasses, and the limits on HDF5 files."""

import gzip
import json
import re
import struct
import subprocess
import sys
import zipfile
from dataclasses import replace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

from input_files import (
    BOX,
    OMEGA_M,
    A,
    make_particles,
    read_arrays,
    write_binary,
    write_tree,
    write_virtual,
)
from runner import BINARY
from table_files import (
    assert_read_as,
    convert,
    facts_of,
    record,
    write_openpmd,
    write_pandas_fixed,
    write_pandas_levels,
    write_pandas_table,
    write_tipsy,
)

P = make_particles()
COLUMNS = P.columns()
MIXED = COLUMNS | {"mass": P.mass.astype("f4"), "name": P.id.astype("S3")}
MATRIX = np.column_stack([P.mass, P.pos, P.vel])
PHASE_SPACE = {"w": np.hstack([P.pos, P.vel]), "mass": P.mass, "id": P.id}
ELEMENTS = {"elements": PHASE_SPACE["w"], "mass": P.mass}
MASKED = COLUMNS | {"vz.mask": np.arange(len(P)) == 3}
LEVELS = [(vector, axis) for vector in ("pos", "vel") for axis in "xyz"] + [("m", ""), ("id", "")]
FAMILIES = [P[:10], P[10:45], P[45:]]


def npy(array):
    def write(path):
        with path.open("wb") as file:
            np.save(file, array)
        return path

    return write


def npz(arrays, save=np.savez):
    def write(path):
        with path.open("wb") as file:
            save(file, **arrays)
        return path

    return write


def swapped(array):
    return array.astype(array.dtype.newbyteorder(">"))


def padded(members):
    fields = record({"flag": P.id.astype("u1"), "label": P.id.astype("U3")} | members)
    return fields.astype(np.dtype(fields.dtype.descr, align=True))


WITH_IDS = {
    "structured": npy(record(COLUMNS)),
    "structured_vectors": npy(swapped(padded(vars(P)))),
    "nested": npy(record(vars(P) | {"pos": record(dict(zip("xyz", P.pos.T, strict=True)))})),
    "archive": npz(vars(P)),
    "deflated_columns": npz(COLUMNS | {"notes": np.array([{}])}, np.savez_compressed),
    "orders": npz(vars(P) | {"pos": np.asfortranarray(P.pos), "vel": swapped(P.vel.T.copy())}),
    "narrow": npz(vars(P) | {"mass": swapped(P.mass.astype("f2")), "id": P.id.astype("u1")}),
    "archived_table": npz({"stars": record(COLUMNS), "time": 0.5}, np.savez_compressed),
    "pandas_fixed": lambda path: write_pandas_fixed(path, MIXED),
    "pandas_indexed": lambda path: write_pandas_fixed(path, MIXED, "id", compression="gzip"),
    "pandas_table": lambda path: write_pandas_table(path, MIXED),
    "pandas_data_columns": lambda path: write_pandas_table(path, MIXED, ["x", "y", "vx"]),
    "pandas_levels": lambda path: write_pandas_levels(
        path, dict(zip(LEVELS, COLUMNS.values(), strict=True))
    ),
    "archived_phase_space": npz(PHASE_SPACE),
    "phase_space": lambda path: write_tree(path, PHASE_SPACE),
}
WITHOUT_IDS = {
    "matrix": npy(MATRIX),
    "fortran_matrix": npy(np.asfortranarray(MATRIX).astype(">f4")),
    "transposed_matrix": npy(MATRIX.T.copy()),
    "archived_matrix": npz({"arr_0": MATRIX}),
    "pandas_numbered": lambda path: write_pandas_fixed(path, dict(enumerate(MATRIX.T))),
    "tipsy_standard": lambda path: write_tipsy(path, FAMILIES),
    "tipsy_native": lambda path: write_tipsy(path, FAMILIES, "<"),
    "tipsy_unpadded": lambda path: write_tipsy(path, FAMILIES, "<", padding=b""),
    "tipsy_double": lambda path: write_tipsy(path, FAMILIES, real=("f8", "f4")),
    "tipsy_double_velocities": lambda path: write_tipsy(path, FAMILIES, real=("f4", "f8")),
    "tipsy_native_double_velocities": lambda path: write_tipsy(
        path, FAMILIES, "<", real=("f4", "f8")
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "input"


@pytest.mark.parametrize("form", WITH_IDS | WITHOUT_IDS)
def test_every_format_gives_its_particles(gpusim, path, form):
    run = convert(gpusim, (WITH_IDS | WITHOUT_IDS)[form](path))
    assert_read_as(run, P, ids=form in WITH_IDS)


@pytest.mark.parametrize("write", [lambda path, arrays: npz(arrays)(path), write_tree])
def test_the_phase_space_that_is_named_keeps_the_arrays_beside_it(gpusim, path, write):
    write(path, PHASE_SPACE | {"later": 2 * PHASE_SPACE["w"]})
    assert_read_as(convert(gpusim, path, {"input.group": "w"}), P)


def test_each_row_of_three_by_three_is_a_body(gpusim, path):
    run = convert(gpusim, write_tree(path, vars(P[:3])))
    assert_read_as(run, P[:3])
    assert "3 x 3" not in run.stderr


def test_tipsy_has_types_and_a_time(gpusim, path):
    run = convert(gpusim, write_tipsy(path, FAMILIES, time=2.5))
    assert "10 of type 0, 35 of type 1, 15 of type 4" in run.stderr
    assert facts_of(run)["Time"] == 2.5


def test_a_comoving_tipsy_file_is_in_units_of_its_box(gpusim, path):
    scaled = replace(P, pos=P.pos / BOX - 0.5, mass=P.mass * OMEGA_M / P.mass.sum())
    keys = {"gravity.method": "pm", "gravity.softening": None, "cosmology.omega_m": OMEGA_M}
    run = convert(gpusim, write_tipsy(path, [P[:0], scaled, P[:0]], time=A), keys)
    assert "warning" not in run.stderr  # The total mass fits omega_m.
    assert_read_as(run, replace(scaled, pos=scaled.pos % 1, vel=A * P.vel), ids=False)


@pytest.mark.parametrize("order", "<>")
def test_a_glass_is_at_rest(gpusim, path, order):
    whole = write_binary(path, {1: P}, order=order).read_bytes()
    path.write_bytes(whole[: 264 + 8 + 12 * len(P)])
    run = convert(gpusim, path)
    assert_read_as(run, replace(P, vel=0 * P.vel, mass=np.ones(len(P))), ids=False)
    assert "as a glass does" in run.stderr


def test_openpmd_offsets_units_and_constants(gpusim, path):
    cells, units = np.floor(P.pos / 4).astype("i4"), (0.5, 2, 8)
    pos = np.column_stack([P.pos[:, :2], 4 * cells[:, 2] + 3])
    components = {"mass": (0.25, 4), "weighting": (P.mass, 1), "id": (P.id, 1)}
    for i, axis in enumerate("xyz"):
        within = 3 / units[i] if axis == "z" else (pos[:, i] - 4 * cells[:, i]) / units[i]
        components[f"position/{axis}"] = (within, units[i])
        components[f"positionOffset/{axis}"] = (cells[:, i], 4)
        components[f"momentum/{axis}"] = (P.vel[:, i] * P.mass / 16, 16)
    write_openpmd(path, len(P), components, {"momentum": {"macroWeighted": 1}})
    run = convert(gpusim, path)
    assert_read_as(run, replace(P, pos=pos))
    assert facts_of(run)["G"] == pytest.approx(6.674e-11, rel=1e-4)


def cut(write, size):
    def cut_short(path):
        path.write_bytes(write(path).read_bytes()[:size])
        return path

    return cut_short


def flipped(write):
    def flip(path):
        data = bytearray(write(path).read_bytes())
        data[300] ^= 1
        return holding(data)(path)

    return flip


def holding(data):
    def write(path):
        path.write_bytes(data)
        return path

    return write


def workbook(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return path


def saved_in_turn(path):
    with path.open("wb") as file:
        for array in (P.pos, P.vel, P.mass):
            np.save(file, array)
    return path


def filtered_titles(path):
    """Number 300 is set aside for tests, so no plugin has it."""
    with h5py.File(write_pandas_fixed(path, COLUMNS), "a") as file:
        del file["stars/block0_items"]
        file.create_dataset(
            "stars/block0_items", (7,), "S4", compression=300, allow_unknown_filter=True
        )
    return path


def newer_superblock(path):
    data = bytearray(write_tree(path, vars(P)).read_bytes())
    data[8] = 9
    return holding(data)(path)


def nested(depth):
    return lambda path: write_tree(path, {"g/" * depth + "pos": P.pos})


def many_links(count, link):
    return lambda path: write_tree(path, vars(P) | {f"all/{i}": link for i in range(count)})


REFUSED = {
    "cut_npy": (cut(npy(MATRIX), -8), "truncated"),
    "cut_npz": (cut(npz(vars(P)), -30), "damaged or truncated"),
    "damaged_npz": (flipped(npz(vars(P))), "pos.npy: .*checksum"),
    "several_arrays": (saved_in_turn, "bytes follow the array.*numpy.savez"),
    "archived_elements": (npz(ELEMENTS), 'set input.group = "elements"'),
    "elements": (lambda path: write_tree(path, ELEMENTS), 'set input.group = "/elements"'),
    "masked": (lambda path: write_tree(path, {"stars": record(MASKED)}), "vz.mask marks values"),
    "filtered_titles": (filtered_titles, "lacks the filter"),
    "newer_hdf5": (newer_superblock, "a newer HDF5"),
    "negative_id": (npz(vars(P) | {"id": P.id - 2**62}), "id in row 0 is negative"),
    "pickled": (npy(np.array([{}, {}])), "pickled Python objects"),
    "cube": (npy(np.zeros((4, 5, 3))), r"shape is \(4, 5, 3\)"),
    "complex": (npz({"pos": P.pos.astype("c16")}), "holds <c16"),
    "cut_tipsy": (cut(WITHOUT_IDS["tipsy_native"], -8), "Tipsy file is truncated"),
    "frame_without_positions": (
        lambda path: write_pandas_fixed(path, {"ra": P.mass, "dec": P.mass}),
        "no positions .* ra, dec",
    ),
    "gzip": (holding(gzip.compress(b"x y z")), "gzip is not read; unpack"),
    "fits": (holding(b"SIMPLE  =   T".ljust(2880)), "FITS"),
    "parquet": (holding(b"PAR1\x15\x04"), "Parquet"),
    "excel": (workbook, "Excel .* CSV"),
    "nemo": (holding(b"\x92\x0bc\0History\0"), "NEMO"),
    "ramses": (holding(struct.pack("<6I", 4, 8, 4, 4, 3, 4)), "RAMSES"),
    "tipsy_ascii": (holding(b"60 0 0\n3\n0.0\n1\n"), "Tipsy's ASCII"),
    "unknown": (holding(bytes(range(256))), "not an HDF5 file, nor"),
    "deep_groups": (nested(33), "limit of 32 levels"),
    "soft_links": (many_links(20_000, h5py.SoftLink("/")), "limit of 20000 links"),
    "external_links": (many_links(1001, h5py.ExternalLink("gone", "/")), "limit of 1000 external"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_file_that_is_not_read_is_refused_by_name(gpusim, path, fault):
    write, cause = REFUSED[fault]
    assert re.search(cause, convert(gpusim, write(path), status=2).error)


def test_nesting_up_to_the_limit_is_searched(gpusim, path):
    found = read_arrays(convert(gpusim, nested(32)(path)).snapshots[0])
    assert_allclose(found.pos, P.pos, atol=1e-5)


def test_a_group_that_is_named_is_read_from_a_file_past_the_limits(gpusim, path):
    write_tree(path, {"g/" * 40 + "junk": 1, "stars/pos": P.pos})
    found = read_arrays(convert(gpusim, path, {"input.group": "stars"}).snapshots[0])
    assert_allclose(found.pos, P.pos, atol=1e-5)


def test_the_config_may_name_a_block_of_a_frame(gpusim, path):
    write_pandas_fixed(path, dict(zip("abc", P.pos.T, strict=True)))
    found = read_arrays(convert(gpusim, path, {"input.position": "block0_values"}).snapshots[0])
    assert_allclose(found.pos, P.pos, atol=1e-5)


def test_files_that_link_to_each_other_are_searched_once(gpusim, path):
    for one, other in ("jk", "kj"):
        write_tree(path.with_name(one), {f"e{i}": h5py.ExternalLink(other, "/") for i in range(3)})
    write_tree(path, vars(P) | {"e": h5py.ExternalLink("j", "/")})
    assert_read_as(convert(gpusim, path), P)


@pytest.mark.parametrize("way", ["link", "link_to_link", "virtual"])
def test_no_output_replaces_a_file_that_the_input_leads_to(gpusim, path, way):
    (gpusim.folder / "out").mkdir()
    source = write_tree(gpusim.folder / "out" / "snapshot_000.hdf5", vars(P))
    if way == "virtual":
        write_virtual(path, P, (0, 60))
        write_tree(
            path.with_name("source_0.h5"), {k: h5py.ExternalLink(source, k) for k in vars(P)}
        )
    else:
        write_tree(path, {k: h5py.ExternalLink("out/snapshot_000.hdf5", k) for k in vars(P)})
    if way == "link_to_link":
        write_tree(source.with_name("far.h5"), vars(P))
        write_tree(source, {k: h5py.ExternalLink("far.h5", k) for k in vars(P)})
    before = source.read_bytes()
    config = {"input.file": path, "box.size": BOX, "time.steps": 0, "output.dir": "out"}
    assert "snapshot_000" in gpusim.run(config, "--overwrite", status=2).error
    assert source.read_bytes() == before


def test_the_reference_cases(gpusim, shared):
    folder = gpusim.folder / "cases"
    subprocess.run([sys.executable, shared / "inputs" / "make_cases.py", folder], check=True)
    cases = json.loads((folder / "expected.json").read_text())
    of_files = {
        k: v for k, v in cases.items() if not re.search("step|round|P.k|spectrum", v["kind"])
    }
    (folder / "expected.json").write_text(json.dumps(of_files))
    check = [sys.executable, shared / "inputs" / "check_cases.py", folder, BINARY]
    result = subprocess.run([*check, "--strict"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("name", "masses"),
    [
        ("king_soft.bin", {1: 25.054}),
        ("model3_child_compact.tipsy", {1: 88.658, 4: 8.6197}),
        ("glass1_le", {1: 1}),
    ],
)
def test_other_projects_binary_files(gpusim, shared, name, masses):
    keys = {"gravity.method": "tree", "output.format": "gadget"}
    with h5py.File(convert(gpusim, shared / "inputs" / "real" / name, keys).snapshots[0]) as file:
        header = file["Header"].attrs
        for kind, mass in masses.items():
            listed = header["MassTable"][kind] * header["NumPart_Total"][kind]
            total = listed or file[f"PartType{kind}/Masses"][:].sum(dtype=float)
            assert total == pytest.approx(mass, rel=1e-4)

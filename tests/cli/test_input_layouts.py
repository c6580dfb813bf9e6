"""The same particles in any layout give the same run, and a faulty file is refused by cause."""

import csv
import re
import subprocess
import sys

import h5py
import numpy as np
import pytest

from input_files import (
    BOX,
    STATIC,
    counts,
    make_particles,
    type_datasets,
    write_binary,
    write_snapshot,
    write_tree,
    write_virtual,
)
from particles import read_snapshot
from runner import Gpusim

P = make_particles()
COLUMNS = P.columns()
LABELS = {"mass": P.mass, "id": P.id}
TWO_TYPES = {0: P[:20], 2: P[20:]}


def without(*names):
    return {name: values for name, values in COLUMNS.items() if name not in names}


def record(**members):
    dtype = [(name, values.dtype, values.shape[1:]) for name, values in members.items()]
    return np.rec.fromarrays(members.values(), dtype)


def xyz(vectors):
    return dict(zip("xyz", vectors.T, strict=True))


def tree(datasets, attributes=None, **options):
    return lambda path: write_tree(path, datasets, attributes, **options)


def snapshot(*arguments, **options):
    return lambda path: write_snapshot(path, *arguments, **options)


def in_pieces(path, second_header=None):
    """The second piece lacks type 0, and it is the one that is named."""
    header = {"NumPart_Total": counts(TWO_TYPES), "NumFilesPerSnapshot": 2}
    write_snapshot(path.with_name("s.0.hdf5"), {0: P[:20], 2: P[20:30]}, header)
    return write_snapshot(path.with_name("s.1.hdf5"), {2: P[30:]}, header | (second_header or {}))


def binary_pieces(path):
    for index, part in enumerate([{0: P[:20], 2: P[20:30]}, {}, {2: P[30:]}]):
        write_binary(path.with_name(f"s.{index}"), part, totals=TWO_TYPES, files=3)
    return path.with_name("s")


def linked_group(path):
    write_tree(path.with_name("other.h5"), {f"run/{k}": v for k, v in COLUMNS.items()})
    links = {"data": h5py.ExternalLink("other.h5", "/run"), "circle": h5py.SoftLink("/")}
    return write_tree(path, links)


SAME = {
    "long_names": tree({f"particle_{k}": v for k, v in vars(P).items()}),
    "component_groups": tree(
        {f"Position/{k}": v for k, v in xyz(P.pos).items()}
        | {f"Velocity/{k}": v for k, v in xyz(P.vel).items()}
        | LABELS
    ),
    "letters": tree({"x": P.pos.T, "v": P.vel.T, "m": P.mass[None], "ID": P.id, "z": 0.5}),
    "metallicity": tree(COLUMNS | {"Z": P.mass}),
    "half_precision": tree(COLUMNS | {"mass": P.mass.astype("f2"), "id": P.id.astype("u2")}),
    "chunks_by_column": tree(
        vars(P) | {"mass": P.mass[:, None], "id": P.id[:, None]}, chunks=(7, 1)
    ),
    "compressed_transposed": tree(vars(P) | {"pos": P.pos.T}, compression="gzip", fletcher32=True),
    "record_of_triples": tree({"table": record(**vars(P))}),
    "compressed_record": tree({"table": record(**vars(P))}, compression="gzip"),
    "nested_record": tree(
        {"t": record(pos=record(**xyz(P.pos)), vel=record(**xyz(P.vel)), **LABELS)}, chunks=(9,)
    ),
    "alias": tree({f"a/{k}": v for k, v in COLUMNS.items()} | {"b": h5py.SoftLink("/a")}),
    "linked_group": linked_group,
    "virtual": lambda path: write_virtual(path, P),
    "two_types": snapshot(TWO_TYPES),
    "singular_names": snapshot(
        TWO_TYPES,
        datasets=type_datasets(TWO_TYPES, ("Coordinates", "Velocity", "Mass", "ParticleIDs")),
    ),
    "tracers": snapshot(
        TWO_TYPES | {3: P[:5]}, datasets=type_datasets(TWO_TYPES) | {"PartType3/TracerID": P.id[:5]}
    ),
    "seventh_type": snapshot({1: P[:20], 3: P[:0], 6: P[20:]}),
    "pieces": in_pieces,
    "binary_1": lambda path: write_binary(path, TWO_TYPES, order=">"),
    "binary_2": lambda path: write_binary(path, TWO_TYPES, labelled=True),
    "binary_pieces": binary_pieces,
}


def partly_written(path, rows=slice(0, 0), **options):
    with h5py.File(write_tree(path, without("vy")), "a") as file:
        file.create_dataset("vy", (len(P),), "f4", **options)[rows] = 1
    return path


def virtual_with(change):
    def write(path):
        write_virtual(path, P)
        change(path.with_name("source_1.h5"))
        return path

    return write


def damaged_chunk(path):
    with h5py.File(write_tree(path, COLUMNS, compression="gzip")) as file:
        offset = file["vx"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as raw:
        raw.seek(offset + 10)
        raw.write(bytes(20))
    return path


def unknown_filter(path):
    """Number 300 is set aside for tests, so no plugin has it."""
    with h5py.File(write_tree(path, without("x")), "a") as file:
        dataset = file.create_dataset(
            "x", (len(P),), "f8", chunks=(len(P),), compression=300, allow_unknown_filter=True
        )
        dataset.id.write_direct_chunk((0,), P.pos[:, 0].tobytes())
    return path


def cut_binary(path):
    path.write_bytes(write_binary(path, TWO_TYPES).read_bytes()[:-10])
    return path


MOMENTA = without("vx", "vy", "vz") | {"p" + k: v for k, v in xyz(P.vel).items()}
TWO_STEPS = {f"Step#{n}/{k}": v + n for n in (0, 1) for k, v in COLUMNS.items()}

REFUSED = {
    "never_written": (partly_written, "/vy: the data were never written"),
    "missing_chunks": (
        lambda path: partly_written(path, slice(0, 50), chunks=(10,)),
        "/vy: 1 of its 6 chunks were never written",
    ),
    "lost_source": (virtual_with(lambda source: source.unlink()), "source_1.h5 .* missing"),
    "short_source": (virtual_with(lambda source: write_tree(source, vars(P[:9]))), "size"),
    "virtual_gap": (lambda path: write_virtual(path, P, (0, 25, 50)), "only 150 .* 180"),
    "unknown_filter": (unknown_filter, "/x: .*filter .*300"),
    "damaged_chunk": (damaged_chunk, "/vx: cannot read"),
    "broken_link": (tree(COLUMNS | {"mass": h5py.ExternalLink("gone.h5", "/m")}), "/mass"),
    "partial_velocity": (tree(without("vy")), "y component of the velocity is missing"),
    "stray_velocity": (tree({"a/pos": P.pos, "b/vel": P.vel}), "/b/vel may hold it"),
    "stray_mass": (tree({"a/pos": P.pos, "mass": P.mass}), "/mass may hold it"),
    "two_positions": (tree(COLUMNS | {"pos": P.pos}), "ambiguous.*input.position"),
    "two_cases": (tree(COLUMNS | dict.fromkeys("XYZ", P.mass)), "ambiguous.*input.position"),
    "two_steps": (tree(TWO_STEPS), "Step#0, /Step#1.*input.group"),
    "momenta": (tree(MOMENTA), "px, py, pz may be momenta"),
    "unnamed_table": (tree({"data": np.hstack([P.pos, P.vel])}), "no positions.*/data"),
    "time_series": (tree({"pos": np.stack([P.pos, P.pos])}), "2 x 60 x 3"),
    "text": (tree(COLUMNS | {"x": P.id.astype("S4")}), "/x: holds text"),
    "late_nan": (tree(COLUMNS | {"vz": np.append(P.vel[1:, 2], np.nan)}), "/vz: row 59 is NaN"),
    "late_negative_mass": (tree(COLUMNS | {"mass": np.append(P.mass[1:], -1)}), "row 59 is neg"),
    "lone_piece": (snapshot({1: P}, {"NumPart_Total": [0, 120]}), "NumPart_Total says 120"),
    "high_word": (snapshot({1: P}, {"NumPart_Total_HW": [0, 1]}), "says 4294967356 particles"),
    "uncounted_type": (snapshot({0: P[:20]}, datasets=type_datasets(TWO_TYPES)), "PartType2"),
    "foreign_piece": (lambda path: in_pieces(path, {"Time": 0.1}), "another snapshot"),
    "flat": (snapshot({1: P}, {"Dimension": 2}), "Dimension is 2"),
    "stretched": (snapshot({1: P}, groups={"Config": {"LONG_Y_BITS": 1}}), "LONG_Y"),
    "cut_binary": (cut_binary, "truncated"),
    "newer_gpusim": (tree(COLUMNS, {"gpusim": {"FormatVersion": 2}}), "FormatVersion 2"),
}


@pytest.fixture(scope="module")
def plain_hash(tmp_path_factory):
    gpusim = Gpusim(tmp_path_factory.mktemp("plain"))
    file = write_tree(gpusim.folder / "plain.h5", COLUMNS)
    return gpusim.run(STATIC | {"input.file": file}).state_hash


@pytest.fixture
def path(tmp_path):
    """Not in the working folder, where relative links would resolve by luck."""
    (tmp_path / "data").mkdir()
    return tmp_path / "data" / "input.h5"


@pytest.mark.parametrize("layout", SAME)
def test_every_layout_gives_the_same_state(gpusim, path, plain_hash, layout):
    assert gpusim.run(STATIC | {"input.file": SAME[layout](path)}).state_hash == plain_hash


@pytest.mark.parametrize("mode", [[], ["--dry-run"]], ids=["run", "dry"])
@pytest.mark.parametrize("fault", REFUSED)
def test_a_faulty_file_is_refused_before_any_output(gpusim, path, fault, mode):
    write, cause = REFUSED[fault]
    run = gpusim.run(STATIC | {"input.file": write(path)}, *mode, status=2)
    assert re.search(cause, run.error)
    assert str(path.parent) in run.error
    assert not run.out.exists()


@pytest.mark.parametrize(
    ("datasets", "keys"),
    [
        (MOMENTA, {"input.velocity": ["px", "py", "pz"]}),
        (TWO_STEPS, {"input.group": "Step#0"}),
        (
            {"g/a": P.pos, "g/b": P.vel, "g/c": P.mass, "d": P.id},
            {"input.position": "a", "input.velocity": "b", "input.mass": "c", "input.id": "/d"},
        ),
    ],
    ids=["momenta", "step", "names"],
)
def test_keys_settle_what_a_file_leaves_open(gpusim, path, plain_hash, datasets, keys):
    config = STATIC | keys | {"input.file": write_tree(path, datasets)}
    assert gpusim.run(config).state_hash == plain_hash


def test_absent_fields_take_their_defaults_with_a_notice(gpusim, path):
    bare = gpusim.run(STATIC | {"input.file": write_tree(path, {"pos": P.pos})})
    for notice in ("at rest", "unit mass", "1..60"):
        assert re.search(notice, bare.stderr)
    full = {"pos": P.pos, "vel": 0 * P.vel, "mass": np.ones(60), "id": np.arange(1, 61)}
    assert gpusim.run(STATIC | {"input.file": write_tree(path, full)}).state_hash == bare.state_hash


def test_one_mass_may_be_a_scalar_or_an_attribute(gpusim, path):
    forms = [
        tree(COLUMNS | {"mass": np.full(len(P), 3.0)}),
        tree(COLUMNS | {"mass": 3.0}),
        tree(without("mass"), {"/": {"particle_mass": 3.0}}),
    ]
    assert (
        len({gpusim.run(STATIC | {"input.file": write(path)}).state_hash for write in forms}) == 1
    )


def test_positions_outside_the_box_are_wrapped_and_counted(gpusim, path, plain_hash):
    centred = np.where(P.pos < BOX / 2, P.pos, P.pos - BOX)
    centred[0] += 2 * BOX
    outside = np.any((centred < 0) | (centred >= BOX), axis=1).sum()
    run = gpusim.run(STATIC | {"input.file": write_tree(path, vars(P) | {"pos": centred})})
    assert run.state_hash == plain_hash
    assert re.search(rf"\b{outside}\b.*wrapped|wrapped.*\b{outside}\b", run.stderr)


def test_a_file_that_another_program_has_locked_is_read(gpusim, path, plain_hash):
    write_virtual(path, P)
    with h5py.File(path, "a", locking=True), h5py.File(path.with_name("source_0.h5"), "a"):
        assert gpusim.run(STATIC | {"input.file": path}).state_hash == plain_hash


def test_the_reference_inputs(gpusim, shared):
    folder = gpusim.folder / "inputs"
    subprocess.run([sys.executable, shared / "inputs" / "make_inputs.py", folder], check=True)
    config = STATIC | {"box.size": 100}
    clean = gpusim.run(config | {"input.file": folder / "clean.h5"}).state_hash
    cases = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert {case["outcome"] for case in cases} == {"same", "refuse"}
    for case in cases:
        file = folder / case["file"]
        if case["outcome"] == "same":
            assert gpusim.run(config | {"input.file": file}).state_hash == clean, file
            continue
        for mode in ([], ["--dry-run"]):
            run = gpusim.run(config | {"input.file": file}, *mode, status=2)
            assert re.search(case["regex"], run.error.replace(str(file), ""), re.I), run.error


def test_a_snapshots_signed_ids_with_their_top_bit_set_keep_their_bits(gpusim, tmp_path):
    ids = P.id.astype("u8") | np.uint64(1 << 63)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.update({"PartType1/Coordinates": P.pos, "PartType1/ParticleIDs": ids.view("i8")})
        file.update({"PartType1/Velocities": P.vel, "PartType1/Masses": P.mass})
        file.create_group("Header").attrs["NumPart_ThisFile"] = [0, len(P), 0, 0, 0, 0]
    run = gpusim.run({"input.file": "in.h5", "box.size": BOX, "time.steps": 0})
    np.testing.assert_array_equal(read_snapshot(run.snapshots[0]).ids, ids)

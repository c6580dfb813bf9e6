"""A text table gives the same particles however it was saved, or a message that names the cause."""

import re
from dataclasses import replace

import h5py
import numpy as np
import pytest

from input_files import make_particles, read_arrays
from table_files import assert_read_as, convert, facts_of

P = make_particles()
COLUMNS = P.columns()
TITLES = list(COLUMNS)


def rows(separator=",", names=TITLES, spell=repr):
    return [separator.join(spell(COLUMNS[n][i].item()) for n in names) for i in range(len(P))]


def table(separator=",", names=TITLES, spell=repr, top=None):
    top = [separator.join(names)] if top is None else top
    return "\n".join([*top, *rows(separator, names, spell)]) + "\n"


def with_line(number, text):
    lines = table().splitlines()
    lines[number - 1] = text
    return "\n".join(lines)


def indexed(titles, separator, first=0):
    lines = [f"{i}{separator}{row}" for i, row in enumerate(rows(separator), first)]
    return "\n".join([titles, *lines])


def named(*names, top=(), separator=","):
    """The first rows get these names, and the others are called star."""
    names = [*names, *["star"] * (len(P) - len(names))]
    lines = [name + separator + row for name, row in zip(names, rows(separator), strict=True)]
    return "\n".join([separator.join(["name", *TITLES]), *top, *lines]) + "\n"


def with_vectors(separator, spell):
    columns = [map(spell, P.pos.tolist()), map(spell, P.vel.tolist()), P.mass, P.id]
    lines = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join([separator.join(["pos", "vel", "mass", "id"]), *lines]) + "\n"


def listed(form, names=TITLES[::-1]):
    return table(" ", names, top=[form.format(i, name) for i, name in enumerate(names, 1)])


def epochs(names):
    lines = [f"{time},{row}" for time in (0, 0.5) for row in rows(",", names)]
    return "\n".join([",".join(["t", *names]), *lines, ""])


SUMS = ",".join(f"{COLUMNS[name].sum():.5g}" for name in TITLES[:7]) + ",0\n"


def write(gpusim, text):
    path = gpusim.folder / "in.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


SAME = {
    "commas": table(),
    "padded": table(" , "),
    "spaces_and_commented_titles": table("  ", top=["# a cluster", "# " + " ".join(TITLES)]),
    "lead_in": table(" ", top=["% columns: " + ", ".join(TITLES), "% made today"]),
    "numbered_titles": table(" ", top=["#" + " ".join(f"{t}({i})" for i, t in enumerate(TITLES))]),
    "tabs": table("\t"),
    "bars": "".join(f"| {line} |\n" for line in table(" | ").splitlines()),
    "decimal_commas": table(";", spell=lambda x: repr(x).replace(".", ",")),
    "quoted_decimal_commas": table(spell=lambda x: f'"{x!r}"'.replace(".", ",")),
    "fortran": table(" ", spell=lambda x: f"{x:.15E}".replace("E", "D")),
    "reversed_in_capitals": table(names=TITLES[::-1]).upper(),
    "windows": "\ufeff" + table().replace("\n", "\r\n"),
    "old_mac": table().replace("\n", "\r"),
    "utf_16": table("\t").encode("utf-16"),
    "typographic_minus": table().replace("-", "\u2212"),
    "heading": table(top=["sep=,", "Run 3 of 12,,,", "60", ",,,", ",".join(TITLES)]) + ",,,\n\n",
    "empty_rows_and_remarks": table(" ").replace("\n", " # ok\n\n# more\n", 9),
    "further_columns": table().replace("\n", ',"a, b",\n'),
    "pandas_index": indexed("," + ",".join(TITLES), ","),
    "index_without_a_title": indexed(" ".join(TITLES), " ", first=1),
    "titles_between_runs_of_tabs": table("\t", top=["#" + "\t\t\t".join(TITLES)]),
    "all_between_runs_of_tabs": named("alpha Cen", separator="\t\t"),
    "column_numbers": named(top=[",".join(f"({i})" for i in range(1, 10))]),
    "line_breaks_in_names": named('"a\nb"', 'c 5"', '"d, ""e""\n\n# f"'),
    "row_set_aside": named(top=["# Pluto,1,2,3,4,5,6,7,8"]),
    "axis_first": table(
        top=[",".join(f"{a}_{v}" for v in ("position", "velocity") for a in "xyz") + ",m,id"]
    ),
    "namesakes": table().replace("\n", ",0.02,1\n").replace("0.02,1", "Z,mass(t=0)", 1),
    "redshift_beside_capitals": table().upper().replace("\n", ",9\n").replace(",9", ",z", 1),
    "numbered_list": listed("# {} {}"),
    "list_of_columns": listed("# Column {}: {}, as it was written"),
    "byte_by_byte": listed(" {0}1- {0}9 F9.5 --- {1} Description of {1}"),
    "list_of_vectors": table(
        " ", top=["# 1-3: position", "# 4-6: velocity (vx, vy, vz)", "# 7: mass", "# 8: id"]
    ),
    "times_of_birth": named(*"01" * 30).replace("name", "t"),
    "lists": with_vectors(",", lambda vector: f'"{vector}"'),
    "arrays": with_vectors(" ", lambda vector: str(vector).replace(",", "")),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_to_save_a_table_gives_its_particles(gpusim, form):
    run = convert(gpusim, write(gpusim, SAME[form]))
    assert_read_as(run, P)
    assert "warning" not in run.stderr


REFUSED = {
    "word": (with_line(4, "1,2,n/a,4,5,6,7,8"), "column z, line 4: 'n/a' is not a number"),
    "nan": (with_line(9, "1,2,3,nan,5,6,7,8"), "column vx, line 9: 'nan' is not a finite"),
    "empty_cell": (with_line(2, "1,2,3,4,5,6,,8"), "column mass, line 2: the cell is empty"),
    "spreadsheet_error": (with_line(5, "#DIV/0!,2,3,4,5,6,7,8"), "line 5: '#DIV/0!'"),
    "short_row": (with_line(61, "1,2,3"), "line 61 has 3 values, but the table has 8"),
    "damaged_first_row": (with_line(2, "1,2,a,b,c,d,e,f"), "line 2 is no whole row"),
    "thousands": (with_line(3, '"1,234",2,3,4,5,6,7,8'), "line 3: ambiguous: the comma of '1,234'"),
    "only_thousands": ("x;y;z\n1,234;2;3\n4;5;6\n", "ambiguous: the comma"),
    "too_few_titles": (table(top=["x,y,z"]), "titles in line 1 do not fit the 8 values in line 2"),
    "no_z": (table(names=["x", "y", "mass"]), "z component of the position is missing"),
    "unknown_titles": (table(names=TITLES[:3], top=["a,b,c"]), "among a, b, c; .*input.position"),
    "only_titles": ("x,y,z\n", "no particles"),
    "mass_at_either_end": (table(" ", ["mass", "x", "y", "z"], top=[]), "ambiguous.*input.mass"),
    "transposed": ("1.5 " * 5000 + "\n", "limit is 4096; each particle needs a line"),
    "endless_line": ("1" * 2_000_000, "line 1 is longer than the limit"),
    "units_in_prose": (table(top=["# all in kpc and Msun", ",".join(TITLES)]), "line 1 speaks of"),
    "first_name_like_a_comment": (named("#1"), "line 2 may be a row"),
    "later_name_like_a_comment": (named("a", "b", '"#c"'), "line 4 may be a row"),
    "name_in_latex": (named("a", r"\alpha"), "line 3 may be a row"),
    "first_row_without_values": (named(top=["A,,,,,,,,"]), "line 2 is no whole row"),
    "first_row_of_missing_values": (named(top=["M" + ",NA" * 8]), "line 2 is no whole row"),
    "stray_quote": (named('"a', "b", 'c"'), "line 2: a quote is not closed"),
    "bare_column_numbers": (with_line(2, "1,2,3,4,5,6,7,8"), "line 2 may number the columns"),
    "column_numbers_from_0": (with_line(2, "0,1,2,3,4,5,6,7"), "line 2 may number the columns"),
    "column_numbers_from_2": (with_line(2, "2,3,4,5,6,7,8,9"), "line 2 may number the columns"),
    "short_list": (table(" ", TITLES[:6], top=["# 1 x", "# 2 vx"]), "list of columns from line 1"),
    "list_without_numbers": (listed("# {1}", TITLES[5::-1]), "list of columns from line 1"),
    "masked": (named().replace("name", "vz.mask"), "vz.mask marks values of vz as missing"),
    "second_titles": ("# x y z\n1 2 3\n# vx vy vz\n4 5 6\n", "above line 4, another block"),
    "second_time": (table() + table(top=["# t = 1"]), "above line 63, another block"),
    "epochs": (epochs(TITLES), "column t, the rows are the same particles"),
    "epochs_without_ids": (epochs(TITLES[:7]), "column t, the rows are the same particles"),
    "totals": (table() + SUMS, "line 62 looks like a row of totals"),
    "totals_under_any_name": (named() + "Cluster," + SUMS, "line 62 looks like a row of totals"),
    "totals_of_a_pair": ("name,m,x,y,z\na,1,1,0,0\nb,1,-1,0,0\n,2,0,0,0\n", "row of totals"),
    "short_vector": ("pos m\n[1,2,3] 1\n[4,5] 1\n", "line 3: .* is not three numbers"),
    "nemo": ("2\n3\n0.0\n0.5\n0.5\n" + "1 2 3\n" * 4 + "-1\n-1\n", "NEMO"),
    "nemo_without_masses": ("2\n3\n0.0\n" + "1 2 3\n" * 4, "NEMO"),
    "counted_blocks": (table(" ", TITLES[:3], top=["30"]), "in blocks"),
    "block_of_masses": (table(" ", TITLES[:3], top=["0.5"] * 30), "in blocks"),
    "horizons": ("JDTDB, X, Y, Z,\n$$SOE\n2460000.5, 1, 2, 3,\n$$EOE\n", "Horizons"),
    "mpc": ("x_mpc y_mpc z_mpc m_Msun\n1 2 3 4\n", "mpc may be a milliparsec"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_faulty_table_is_refused_by_line_and_cause(gpusim, fault):
    text, cause = REFUSED[fault]
    assert re.search(cause, convert(gpusim, write(gpusim, text), status=2).error)


@pytest.mark.parametrize("mass_first", [True, False])
def test_the_values_show_where_a_table_without_titles_has_its_masses(gpusim, mass_first):
    names = ["mass", *TITLES[:6]] if mass_first else TITLES[:7]
    run = convert(gpusim, write(gpusim, table(" ", names, top=["# no titles here", "60"])))
    assert_read_as(run, P, ids=False)
    assert f"the mass in {1 if mass_first else 7}" in run.stderr


@pytest.mark.parametrize(
    ("centre", "drift"), [((-90, 90, -90), (-9, 9, -9)), ((900, 900, -900), (-9, -9, -9))]
)
def test_an_untitled_cluster_may_lie_off_the_centre(gpusim, centre, drift):
    moved = replace(P, pos=P.pos + centre, vel=P.vel + drift)
    np.savetxt(gpusim.folder / "in.txt", np.column_stack([moved.mass, moved.pos, moved.vel]))
    assert_read_as(convert(gpusim, gpusim.folder / "in.txt"), moved, ids=False)


def test_a_box_with_a_last_column_of_potentials_has_no_masses_in_front(gpusim):
    np.savetxt(gpusim.folder / "in.txt", np.column_stack([P.pos + 1, P.vel, -P.mass]))
    assert "ambiguous" in convert(gpusim, gpusim.folder / "in.txt", status=2).error


@pytest.mark.parametrize(
    ("text", "length", "expected"),
    [
        ("# datatype: \n# - {name: pos, unit: mpc}\npos m\n[5,0,0] 1\n", "pc", 0.005),
        ("x[mpc] y[mpc] z[mpc] m\n5 0 0 1\n", "milliparsec", 5),
        ("x[mpc] y[mpc] z[mpc] m\n5 0 0 1\n", "Mpc", 5),
        ("1-3 F3.1 kpc x\n5-7 F3.1 pc y\n9 I1 pc z\n11 I1 solMass m\n5.0 0.0 0 1\n", "pc", 5000),
        ("x[Mm] y[mm] Z[km] z m\n5 0 0 7 1\n", "km", 5000),
    ],
)
def test_units_keep_their_letter_case(gpusim, text, length, expected):
    run = convert(gpusim, write(gpusim, text), {"units.length": length, "units.mass": "Msun"})
    np.testing.assert_allclose(read_arrays(run.snapshots[0]).pos, [[expected, 0, 0]], rtol=1e-6)


def test_a_body_amid_symmetric_ones_is_no_row_of_totals(gpusim):
    text = "m x y z vx vy vz\n1 1 0 0 0 1 0\n1 -1 0 0 0 -1 0\n2 0 0 0 0 0 0\n"
    assert list(read_arrays(convert(gpusim, write(gpusim, text)).snapshots[0]).mass) == [1, 1, 2]


def pairs_of(types):
    """Two pairs of unit masses, each 0.1 wide, and far apart."""
    lines = [f"{0.1 * (i % 2)} {1000 * (i // 2)} 0 1 {kind}" for i, kind in enumerate(types)]
    return "\n".join(["x y z m type", *lines, ""])


BY_TYPE = {"gravity.softening": [0.5, 0.01, 1], "gravity.kernel": "plummer"}


@pytest.mark.parametrize(("read", "softenings"), [(True, [0.01, 1]), (False, [0.01, 0.01])])
def test_a_column_of_types_chooses_the_softening(gpusim, read, softenings):
    keys = BY_TYPE | {"output.fields": ["acceleration"], "input.read_types": read}
    run = convert(gpusim, write(gpusim, pairs_of([1, 1, 2.0, 2])), keys)
    with h5py.File(run.snapshots[0]) as file:
        np.testing.assert_allclose(file["ax"][::2], 0.1 / np.hypot(0.1, softenings) ** 3, rtol=1e-3)


@pytest.mark.parametrize("types", [[1, 2, 1, 2], ["G2", "K1", "K1", "M0"]])
def test_other_types_are_refused_only_where_they_matter(gpusim, types):
    path = write(gpusim, pairs_of(types))
    assert "input.read_types" in convert(gpusim, path, BY_TYPE, status=2).error
    assert "not read: type" in convert(gpusim, path).stderr


def test_a_running_number_is_an_id_and_no_mass(gpusim):
    lines = [f"{i} {row}" for i, row in enumerate(rows(" ", TITLES[:6]), 1)]
    found = read_arrays(convert(gpusim, write(gpusim, "\n".join(lines))).snapshots[0])
    np.testing.assert_allclose(found.pos, P.pos, atol=1e-5)
    assert set(found.mass) == {1}


def test_the_column_numbers_that_pandas_writes_are_no_particle(gpusim):
    run = convert(gpusim, write(gpusim, table(",", TITLES[:3], top=["0,1,2"])))
    np.testing.assert_allclose(read_arrays(run.snapshots[0]).pos, P.pos, atol=1e-5)


def test_the_config_names_columns_by_number(gpusim):
    keys = {"input.position": ["1", "2", "3"], "input.velocity": ["4", "5", "6"]}
    keys |= {"input.mass": "7", "input.id": "8"}
    assert_read_as(convert(gpusim, write(gpusim, table(top=[])), keys), P)


def test_ids_and_positions_keep_every_digit(gpusim):
    text = "id x y z\n6917529027641081857 1000000000.25 0 0\n7 1000000000.75 0 0\n"
    found = read_arrays(convert(gpusim, write(gpusim, text)).snapshots[0])
    assert found.id.tolist() == [6917529027641081857, 7]
    assert found.pos[:, 0].tolist() == [1000000000.25, 1000000000.75]


def test_a_table_longer_than_the_buffer_keeps_every_row(gpusim):
    positions = np.random.default_rng(1).uniform(0, 1, (40_000, 3))
    np.savetxt(gpusim.folder / "in.txt", positions, newline="\r\n")
    keys = {"gravity.method": "pm", "gravity.softening": None, "gravity.mesh": 8, "box.size": 1}
    found = read_arrays(convert(gpusim, gpusim.folder / "in.txt", keys).snapshots[0])
    np.testing.assert_allclose(found.pos, positions, atol=1e-7)


def test_a_comment_may_state_g(gpusim):
    run = convert(gpusim, write(gpusim, "# G = 43007.1\n" + table()))
    assert facts_of(run)["G"] == 43007.1

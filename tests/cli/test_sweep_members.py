"""Members are known by their values, lists of members, and the mean power spectrum."""

import json
import shutil
import tomllib

import numpy as np
import pytest

from batch import BOX, ONE_STEP, contents, read_rows

BASE = BOX | {"generate.per_side": 8, "time.steps": 2, "pipeline.device": "cpu"}


def sweep(gpusim, lists, *arguments, base=BASE, **options):
    config = base | {f'sweep."{key}"': values for key, values in lists.items()}
    return gpusim.command("sweep", "--config", gpusim.write_config(config), *arguments, **options)


def column(gpusim, title):
    return [row[title] for row in read_rows(gpusim.folder / "out/sweep.csv")]


def statuses(gpusim, lists, **options):
    lines = sweep(gpusim, lists, "--status", **options).stdout.splitlines()[1:]
    states = ("done", "failed", "unfinished", "waiting")
    return [w for line in lines if line[0] == " " for w in line.split() if w in states]


def written(gpusim, number):
    return tomllib.loads((gpusim.folder / f"out/member_{number:03}/config.toml").read_text())


def test_after_an_edit_only_new_members_run(gpusim):
    sweep(gpusim, {"cosmology.h": [0.6, 0.7], "generate.seed": [1, 2]})
    old = column(gpusim, "state_hash")
    edited = {"cosmology.h": [0.7, 0.6], "generate.seed": [2, 3, 1]}
    assert statuses(gpusim, edited) == ["failed", "failed", "done", "failed", "waiting", "waiting"]
    log = sweep(gpusim, edited).stderr
    assert log.count("done already") == 4
    assert [column(gpusim, "state_hash")[i] for i in (5, 3, 2, 0)] == old
    assert column(gpusim, "status") == ["done"] * 6
    for number in range(6):
        assert written(gpusim, number)["generate"]["seed"] == [2, 3, 1][number % 3]
        assert written(gpusim, number)["output"]["dir"].endswith(f"member_{number:03}")


def test_a_member_that_is_dropped_is_kept_and_found_again(gpusim):
    sweep(gpusim, {"generate.seed": [1, 2, 3]})
    sweep(gpusim, {"generate.seed": [3]})
    assert written(gpusim, 0)["generate"]["seed"] == 3
    assert sweep(gpusim, {"generate.seed": [1, 2, 3]}).stderr.count("done already") == 3


def test_a_key_that_is_no_longer_swept_still_tells_members_apart(gpusim):
    sweep(gpusim, {"cosmology.w0": [-0.9, -1], "generate.seed": [1, 2]})
    old = column(gpusim, "state_hash")
    assert statuses(gpusim, {"generate.seed": [1, 2]}) == ["failed"] * 2
    sweep(gpusim, {"generate.seed": [1, 2]})
    assert column(gpusim, "state_hash") == old[2:]


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("generate.seed", 1, 7),
        ("pipeline.layout", "soa", "aos"),
        ("output.halos", False, True),
        ("output.redshifts", [1], [2]),
        ("time.end", 0.5, 1),
    ],
)
def test_no_row_shows_another_members_results(gpusim, key, old, new):
    sweep(gpusim, {key: [old]})
    assert statuses(gpusim, {key: [old]}) == ["done"]
    before = contents(gpusim.folder / "out/member_000")
    assert "holds another member" in sweep(gpusim, {key: [new]}, "--index", 0, status=2).error
    sweep(gpusim, {key: [new]}, status=1)
    sweep(gpusim, {key: [new, old]}, "--index", 1)
    assert column(gpusim, "status") == ["failed", "done"]
    assert contents(gpusim.folder / "out/member_000") == before


def test_members_are_known_though_a_run_writes_other_values_than_it_was_given(gpusim):
    lists = {"time.steps": [0, 2], "output.times": [[0.5]], "pipeline.gather": ["texture"]}
    options = {"base": BASE | {"pipeline.device": "auto"}, "env": {"CUDA_VISIBLE_DEVICES": ""}}
    sweep(gpusim, lists, **options)
    assert statuses(gpusim, lists, **options) == ["done"] * 2
    assert sweep(gpusim, lists, **options).stderr.count("done already") == 2


def test_members_are_known_after_their_folder_and_inputs_have_moved(gpusim):
    project = gpusim.folder / "a"
    project.mkdir()
    for seed in (1, 2):
        gpusim.generate(BASE | {"generate.seed": seed}).rename(project / f"{seed}.hdf5")
    text = "time.steps = 1\npipeline.device = 'cpu'\nsweep.input.file = ['1.hdf5', '2.hdf5']"
    (project / "run.toml").write_text(text)
    gpusim.command("sweep", "--config", "a/run.toml")
    project.rename(gpusim.folder / "b")
    assert gpusim.command("sweep", "--config", "b/run.toml").stderr.count("done already") == 2


@pytest.mark.parametrize(
    "faulty",
    [
        {"generate.spectrum": ["eisenstein_hu", "eisenstein_hu", "typo.txt"]},
        {"output.times": [[0.5], [0.6], [2]]},
        {"gravity.method": ["pm", "tree"]},
    ],
)
def test_overwrite_removes_nothing_unless_every_member_is_sound(gpusim, faulty):
    sweep(gpusim, {"generate.seed": [1, 2]}, "--index", 0)
    sweep(gpusim, {"generate.seed": [1, 2]}, "--index", 1, *ONE_STEP, status=75)
    before = contents(gpusim.folder / "out")
    assert "nothing was removed" in sweep(gpusim, faulty, "--overwrite", status=2).error
    assert contents(gpusim.folder / "out") == before


def test_overwrite_lets_combinations_be_that_never_run(gpusim):
    for arguments in ([], ["--overwrite"]):
        log = sweep(gpusim, {"generate.kind": ["lpt", "uniform"]}, *arguments, status=1).stderr
        assert "done already" not in log
        assert column(gpusim, "status") == ["done", "failed"]


@pytest.mark.parametrize("arguments", [[], ["--index", 0], ["--dry-run"]])
@pytest.mark.parametrize("linked", [False, True])
def test_overwrite_spares_what_another_member_reads(gpusim, arguments, linked):
    sweep(gpusim, {"generate.seed": [1]})
    snapshot = gpusim.folder / "out/member_000/snapshot_000.hdf5"
    shutil.copy(snapshot, gpusim.folder / "copy.hdf5")
    (gpusim.folder / "link.hdf5").symlink_to(snapshot)
    lists = {"input.file": ["copy.hdf5", "link.hdf5" if linked else snapshot]}
    before = contents(gpusim.folder / "out")
    base = {"time.steps": 0, "pipeline.device": "cpu"}
    run = sweep(gpusim, lists, "--overwrite", *arguments, base=base, status=2)
    assert "member_000/snapshot_000.hdf5" in run.error
    assert contents(gpusim.folder / "out") == before


def test_overwrite_spares_a_members_config_that_the_sweep_reads(gpusim):
    sweep(gpusim, {"generate.seed": [1]})
    before = contents(gpusim.folder / "out")
    keys = ("--set", "output.dir=out", "--set", "sweep.generate.seed=[2]", "--overwrite")
    gpusim.command("sweep", "--config", "out/member_000/config.toml", *keys, status=2)
    assert contents(gpusim.folder / "out") == before


def test_the_table_does_not_replace_the_list_of_members(gpusim):
    (gpusim.folder / "sweep.csv").write_text("seed\n1\n")
    run = sweep(gpusim, {"members": "sweep.csv"}, "--set", "output.dir=.", status=2)
    assert "its own input" in run.error
    assert (gpusim.folder / "sweep.csv").read_text() == "seed\n1\n"


def test_one_member_runs_without_a_look_at_the_others(gpusim):
    (gpusim.folder / "list.csv").write_text("seed\n1\n2\nnone\n")
    config = BOX | {"pipeline.device": "cpu", "time.steps": 1, "sweep.members": "list.csv"}
    sweep = ("sweep", "--config", gpusim.write_config(config))
    assert "list.csv:4" in gpusim.command(*sweep, status=2).error
    table = gpusim.folder / "out/sweep.csv"
    gpusim.command(*sweep, "--index", 1)
    assert not table.exists()
    gpusim.command(*sweep, "--index", 0)
    assert [row["status"] for row in read_rows(table)] == ["done", "done", "failed"]


def test_listed_members_are_the_runs_that_they_stand_for(gpusim):
    (gpusim.folder / "design.csv").write_text("My design\nSigma8;omega_m\n0,85;0,27\n0,76;\n")
    sweep(gpusim, {"members": "design.csv", "generate.seed": [1, 2]})
    assert column(gpusim, "cosmology.omega_m") == ["0.27", "0.27", "0.31", "0.31"]
    hashes = column(gpusim, "state_hash")
    for number, keys in [
        (1, {"cosmology.omega_m": 0.27, "cosmology.sigma8": 0.85, "generate.seed": 2}),
        (2, {"cosmology.sigma8": 0.76}),
    ]:
        assert hashes[number] == gpusim.run(BASE | keys).state_hash

    config = gpusim.write_config(BASE)
    config.write_text(
        config.read_text()
        + "[[sweep.members]]\ncosmology.sigma8 = 0.85\n'cosmology.omega_m' = 0.27\n"
        + "[[sweep.members]]\ncosmology = {sigma8 = 0.76}\n"
    )
    run = gpusim.command("sweep", "--config", config, "--set", "sweep.generate.seed=[1,2]")
    assert run.stderr.count("done already") == 4
    assert column(gpusim, "state_hash") == hashes


@pytest.mark.parametrize(
    ("text", "lists", "words"),
    [
        ("h\n0.7\n70\n", {}, "design.csv:3: cosmology.h: expected a number above 0"),
        ("h\n#DIV/0!\n0.7\n", {}, "design.csv:2: cosmology.h: expected a number"),
        ("seed\n1\n", {"generate.seed": [1]}, "generate.seed is both"),
        ("output.dir\na\n", {}, "output.dir is the same for all"),
        ("", {"members": "absent.csv"}, "cannot read"),
        ("", {"members": [1, 2]}, "or a list of tables"),
    ],
)
def test_a_bad_list_is_refused(gpusim, text, lists, words):
    (gpusim.folder / "design.csv").write_text(text)
    assert words in sweep(gpusim, {"members": "design.csv"} | lists, status=2).error
    assert not (gpusim.folder / "out").exists()


def test_the_mean_spectrum_takes_a_pair_as_one_sample(gpusim):
    base = BASE | {"output.power_spectrum": True, "output.times": [0.5]}
    lists = {
        "generate.paired": [False, True],
        "cosmology.h": [0.6, 0.7],
        "generate.seed": [1, 2, 3],
    }
    sweep(gpusim, lists, base=base)
    rows = read_rows(gpusim.folder / "out/sweep_power.csv")
    assert {(row["samples"], row["members"]) for row in rows} == {("3", "6")}
    for output, time in enumerate(["0.5", "1"]):
        files = sorted(gpusim.folder.glob(f"out/member_*/power_{output:03}.csv"))
        tables = np.array([np.loadtxt(file, delimiter=",", skiprows=1) for file in files])
        samples = tables[:, :, 1].reshape(2, 2, 3, -1).mean(axis=0)
        for group, h in enumerate(["0.6", "0.7"]):
            own = [row for row in rows if (row["cosmology.h"], row["time"]) == (h, time)]
            found = [[float(row[title]) for row in own] for title in ("k", "power", "error")]
            error = samples[group].std(axis=0, ddof=1) / np.sqrt(3)
            wanted = [tables[0, :, 0], samples[group].mean(axis=0), error]
            np.testing.assert_allclose(found, wanted, rtol=1e-8)
    page = (gpusim.folder / "out/sweep_power.html").read_text()
    assert page.count("<svg") == 4
    assert "cosmology.h = 0.6" in page


def test_one_sample_has_no_error_and_a_lost_spectrum_is_left_out(gpusim):
    base = BASE | {"output.power_spectrum": True}
    lists = {"generate.seed": [1, 1, 2]}
    sweep(gpusim, lists, base=base)
    (gpusim.folder / "out/member_002/power_000.csv").unlink()
    assert "member 2 is left out" in sweep(gpusim, lists, "--index", 0, base=base).stderr
    rows = read_rows(gpusim.folder / "out/sweep_power.csv")
    assert {(row["samples"], row["members"], row["error"]) for row in rows} == {("1", "1", "")}


def test_a_value_stays_text_in_the_page_and_the_means(gpusim):
    name = '=<b>"a".txt'
    (gpusim.folder / name).write_text("0.001 1e6\n0.1 1e4\n100 10\n")
    sweep(gpusim, {"generate.spectrum": [name]}, base=BASE | {"output.power_spectrum": True})
    assert "=&lt;b&gt;" in (gpusim.folder / "out/sweep_power.html").read_text()
    assert read_rows(gpusim.folder / "out/sweep_power.csv")[0]["generate.spectrum"] == "'" + name


def test_the_table_ends_with_the_members_warnings(gpusim):
    sweep(gpusim, {"generate.seed": [1, 2]})
    for number, warnings in enumerate([[], ["one, two", "three\nfour"]]):
        file = gpusim.folder / f"out/member_{number:03}/timings.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"warnings": warnings}))
    lines = sweep(gpusim, {"generate.seed": [1, 2]}).stdout.splitlines()
    assert list(read_rows(gpusim.folder / "out/sweep.csv")[0])[-2:] == ["error", "warnings"]
    assert column(gpusim, "warnings") == ["", "one, two | three\\u000Afour"]
    assert lines[2].endswith(column(gpusim, "warnings")[1])

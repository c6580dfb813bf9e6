"""Pictures, the pages, and what all the analyses have in common."""

import base64
import io
import re
from html.parser import HTMLParser

import h5py
import numpy as np
import pytest

from particles import small_run, write_arrays
from reference_cosmology import LCDM

Image = pytest.importorskip("PIL.Image")

EVERYTHING = {
    "output.power_spectrum": True,
    "output.halos": True,
    "output.halo_members": True,
    "output.images": True,
    "output.image_size": 64,
}


class Picture:
    """A PNG, turned back into mass for each unit of area. The first index is x."""

    def __init__(self, path):
        with Image.open(path) as image:
            self.facts = {k: float(v) for k, v in image.text.items() if k != "Software"}
            self.shades = np.array(image)[::-1].T
            self.palette = np.reshape(image.getpalette(), (-1, 3))
        self.pixel = self.facts["Width"] / len(self.shades)
        darkest, brightest = self.facts["Darkest"], self.facts["Brightest"]
        self.density = darkest * (brightest / darkest) ** (self.shades / 255)

    def peak(self):
        index = np.unravel_index(self.shades.argmax(), self.shades.shape)
        return [self.facts["Left"], self.facts["Bottom"]] + (np.add(index, 0.5)) * self.pixel


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.text, self.tags, self.links = path.read_text(), "", [], []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def assert_sound(self):
        assert all(link.startswith("data:") for link in self.links)
        assert not {"script", "link", "iframe"} & set(self.tags)
        assert not re.search(
            r"url\(|@import|\b(nan|inf)\b", re.sub('"data:[^"]*"', "", self.source)
        )


def picture_of(gpusim, device, positions, masses, changes):
    config = {
        "input.file": write_arrays(gpusim.folder / "in.h5", positions, masses=masses),
        "time.steps": 0,
        "output.images": True,
        "output.image_size": 64,
        "pipeline.device": device,
    }
    return Picture(gpusim.run(config | changes).out / "density_000.png")


def test_a_picture_holds_the_mass_where_it_is(gpusim, device):
    random = np.random.default_rng(1)
    positions = random.uniform(0, 8, (40_000, 3))
    positions[:10_000, :2] = random.normal([0.3, 6], 0.25, (10_000, 2)) % 8
    masses = np.repeat([3.0, 1.0], [10_000, 30_000])
    picture = picture_of(gpusim, device, positions, masses, {"box.size": 8})
    assert picture.peak() == pytest.approx([0.3, 6], abs=0.2)
    assert picture.density.sum() * picture.pixel**2 == pytest.approx(masses.sum(), rel=0.01)
    expected, *_ = np.histogram2d(*positions.T[:2], bins=4, range=[(0, 8)] * 2, weights=masses)
    found = picture.density.reshape(4, 16, 4, 16).sum(axis=(1, 3)) * picture.pixel**2
    np.testing.assert_allclose(found, expected, rtol=0.08)


def test_an_isolated_system_is_framed_by_its_mass(gpusim, device):
    random = np.random.default_rng(1)
    centre = np.array([1e6, -2e6, 0])
    positions = centre + random.normal(0, 1, (3000, 3)) * np.repeat([1, 300], [1000, 2000])[:, None]
    positions[0] += 1e5
    masses = np.repeat([1, 1e-3], [1000, 2000])
    changes = {"gravity.method": "direct", "gravity.softening": 0.1}
    picture = picture_of(gpusim, device, positions, masses, changes)
    assert 3 < picture.facts["Width"] < 8
    assert picture.peak() == pytest.approx(centre[:2], abs=0.7)


def test_one_particle_makes_a_picture(gpusim, device):
    changes = {"gravity.method": "direct", "gravity.softening": 0.1}
    picture = picture_of(gpusim, device, np.array([[5.0, 6, 7]]), None, changes)
    assert picture.peak() == pytest.approx([5, 6], abs=2 * picture.pixel)


def test_the_colours_brighten_in_even_steps(gpusim):
    """In CIELAB, which is not the space that they were made in."""
    srgb = picture_of(gpusim, "cpu", np.zeros((1, 3)), None, {"box.size": 1}).palette / 255
    linear = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    steps = np.diff(116 * np.cbrt(linear[::15] @ [0.2126, 0.7152, 0.0722]))
    assert steps.min() > 0.7 * steps.mean()
    assert steps.max() < 1.3 * steps.mean()


@pytest.mark.parametrize("integrator", ["leapfrog", "bullfrog"])
def test_frames_share_a_scale_and_leave_the_run_alone(gpusim, device, integrator):
    config = LCDM.config() | {"generate.per_side": 16, "box.size": 30, "pipeline.device": device}
    config |= {"time.steps": 6, "time.integrator": integrator, "output.image_size": 32}
    run = gpusim.run(config | {"output.frames_every": 2})
    frames = [Picture(path) for path in sorted(run.out.glob("frame_*.png"))]
    assert [frame.facts["Time"] for frame in frames] == pytest.approx(np.linspace(0.02, 1, 4))
    assert len({(frame.facts["Darkest"], frame.facts["Brightest"]) for frame in frames}) == 1
    assert (np.diff([frame.shades.std() for frame in frames]) > 0).all()
    assert run.state_hash == gpusim.run(config).state_hash


def results(run):
    found = {path.name: path.read_bytes() for path in run.out.glob("*_00?.[cp]*")}
    for path in run.out.glob("halos_*"):
        with h5py.File(path) as file:
            for name, data in [*file["Group"].items(), *file["IDs"].items()]:
                found[path.name, name] = data[:].tobytes()
    return found


def test_the_pipeline_changes_no_bit_of_an_analysis(gpusim, device):
    plain = small_run(gpusim.folder, 20_000) | {"output.times": [0.125], "pipeline.device": device}
    plain |= {"gravity.method": "pm"}  # Halos would otherwise get TreePM.
    first = gpusim.run(plain | EVERYTHING, env={"OMP_NUM_THREADS": "1"})
    assert len(results(first)) == 2 * (2 + 6)
    assert first.state_hash == gpusim.run(plain).state_hash
    for changes in (
        {"pipeline.layout": "float3", "pipeline.order": "random"},
        {"pipeline.order": "input", "output.snapshots": False},
    ):
        other = gpusim.run(plain | EVERYTHING | changes, env={"OMP_NUM_THREADS": "3"})
        assert results(other) == results(first)


@pytest.mark.parametrize("key", ["power_spectrum", "halos", "images"])
def test_a_dry_run_counts_the_memory_of_an_analysis(gpusim, device, key):
    config = {"generate.kind": "uniform", "generate.count": 64**3, "box.size": 1, "time.steps": 0}
    config |= {f"output.{key}": True, "output.snapshots": False, "pipeline.device": device}
    planned = re.search(r"peak device memory: (\d+)", gpusim.run(config, "--dry-run").stdout)
    peak = gpusim.run(config).timings["peak_device_bytes"]
    assert int(planned[1]) == pytest.approx(peak, rel=0.03)


def test_the_report_holds_everything_and_keeps_text_as_text(gpusim):
    name = '<script>&"it\'s".h5'
    config = small_run(gpusim.folder, 5000) | EVERYTHING | {"input.file": name}
    (gpusim.folder / "input.h5").rename(gpusim.folder / name)
    run = gpusim.run(config)
    page = Page(run.out / "report.html")
    page.assert_sound()
    for words in (name, "Power spectrum", "Halo mass function", "Energy", "deposit", "[gravity]"):
        assert words in page.text
    assert run.state_hash in page.text
    assert {"k [code units]", "t [code units]", "energy [code units]"} <= axis_labels(page)
    shown = Image.open(io.BytesIO(base64.b64decode(page.links[0].split(",")[1])))
    assert shown.tobytes() == Image.open(run.out / "density_000.png").tobytes()
    stages = {stage["name"]: stage for stage in run.timings["stages"]}
    assert not any(stages[name]["in_loop"] for name in ("power_spectrum", "halos", "image"))


def axis_labels(page):
    return set(re.findall(r'<p class="label">([^<]*)', page.source))


def shown_pictures(page):
    return [Picture(io.BytesIO(base64.b64decode(link.split(",")[1]))) for link in page.links]


def test_a_boxs_report_has_its_units_and_one_colour_scale(gpusim):
    config = LCDM.config() | {"generate.per_side": 16, "box.size": 30, "time.steps": 6}
    config |= {"gravity.method": "pm", "output.times": [0.1, 0.5], "output.linking_length": 0.5}
    run = gpusim.run(config | EVERYTHING)
    page = Page(run.out / "report.html")
    page.assert_sound()
    assert axis_labels(page) >= {
        "k [h/Mpc]",
        "P(k) [(Mpc/h)³]",
        "M [Msun/h]",
        "dn/dlog₁₀M [(h/Mpc)³]",
        "comoving surface density [(Msun/h) / (Mpc/h)²]",
    }
    assert 'class="line untrusted"' in page.source
    shown = shown_pictures(page)
    assert [picture.facts["Time"] for picture in shown] == pytest.approx([0.1, 0.5, 1])
    assert len({(picture.facts["Darkest"], picture.facts["Brightest"]) for picture in shown}) == 1
    half_a_shade = np.log(shown[0].facts["Brightest"] / shown[0].facts["Darkest"]) / 510
    for picture, path in zip(shown, sorted(run.out.glob("density_*")), strict=True):
        assert np.abs(np.log(picture.density / Picture(path).density)).max() < 1.01 * half_a_shade


def test_a_continued_backward_run_is_shown_in_order_of_time(gpusim):
    config = {"generate.kind": "plummer", "generate.count": 500, "generate.mass": 1e4}
    config |= {"units.length": "kpc", "units.mass": "Msun", "units.velocity": "km/s"}
    config |= {"gravity.method": "direct", "gravity.softening": 0.1, "output.dir": "out"}
    config |= {"output.images": True, "output.image_size": 32, "output.times": [-1]}
    gpusim.run(config | {"time.end": -2, "time.steps": 4})
    run = gpusim.run(config | {"time.end": -3, "time.steps": 6}, "--resume")
    page = Page(run.out / "report.html")
    shown = shown_pictures(page)
    assert [picture.facts["Time"] for picture in shown] == [-3, -2, -1]
    assert len({picture.facts["Width"] for picture in shown}) == 1
    assert "t = −0.9778 Gyr" in page.text  # 1 kpc at 1 km/s.
    assert axis_labels(page) >= {"t [Gyr]", "energy [Msun km²/s²]", "surface density [Msun / kpc²]"}


def test_a_plain_run_has_a_report_and_overwriting_leaves_no_old_results(gpusim):
    config = small_run(gpusim.folder) | {"output.dir": "out"}
    gpusim.run(config | EVERYTHING | {"output.frames_every": 1})
    run = gpusim.run(config | {"time.steps": 0, "output.snapshots": False}, "--overwrite")
    assert not list(run.out.glob("*_0*"))
    Page(run.out / "report.html").assert_sound()
    assert str(run.out / "report.html") in run.stdout.splitlines()[-1]

"""What a run's checks cost."""

from benchmarks.gravity import box, force_error
from benchmarks.runner import Runner, example, header


def force_check(runner: Runner) -> None:
    """One check of the forces, of which a run makes two. It wants 80 GB."""
    start = ("time.steps=0", "particles.precision=single")
    header("Particles | The check, ms | The error that it finds")
    for name, config, keys in (
        ("Hernquist, 10^7", "tree_cusp", ()),
        ("256^3", "treepm_box", ()),
        ("1024^3", "treepm_box", box(1024, 12000, 0.4)),
    ):
        ms = runner.once(example(config), *start, *keys).total_ms("force_check")
        print(f"| {name} | {ms:.3g} | {force_error(runner):.1e} |", flush=True)

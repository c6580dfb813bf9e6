"""A bar for a run that takes more than a second."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

DELAY_S = 1.0


def is_watched() -> bool:
    """By someone at a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(
    start: float, end: float, is_shown: bool | None
) -> Iterator[Callable[[int, float], None]]:
    """Gives a function of the step and the time."""
    if start == end or not (is_watched() if is_shown is None else is_shown):
        yield lambda step, time: None
        return
    layout = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"
    with tqdm(total=1.0, delay=DELAY_S, leave=False, bar_format=layout, miniters=0) as bar:

        def show(step: int, time: float) -> None:
            bar.set_description_str(f"step {step}, time {time:.6g}", refresh=False)
            bar.update(min((time - start) / (end - start), 0.9999) - bar.n)

        yield show

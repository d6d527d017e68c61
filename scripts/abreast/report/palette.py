"""Each set's colour, which is the same in the plots and on the page."""

from collections.abc import Iterable

from abreast.config.settings import Config

# Okabe and Ito's colours for colour-blind readers, less black and yellow, which vanish on a dark
# or a light page; then three of Paul Tol's.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#999933", "#aa4499", "#888888"),
)
Palette = dict[str, str]  # by set, the baseline first


def palette_of(config: Config) -> Palette:
    return colours_of([config.baseline, *config.targets])


def colours_of(names: Iterable[str]) -> Palette:
    return {name: _COLOURS[number % len(_COLOURS)] for number, name in enumerate(names)}

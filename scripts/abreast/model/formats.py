"""What each way of writing a suite needs. All other code asks these traits, and not the format."""

from dataclasses import dataclass, replace

from abreast.model.enums import Format


@dataclass(frozen=True)
class Traits:
    # Whether it has a file for each runtime, whose functions are `bench_*`. If not, it is Python
    # alone, and a benchmark's name starts with its module's.
    per_runtime: bool = False
    crosses_params: bool = False  # whether a benchmark has axes, and not a list of cases
    # Whether its cases are named in the config and launched, and so need no runtime's worker.
    launched: bool = False
    launches_overlap: bool = False  # whether two of its launches can do each other no harm
    any_language: bool = False  # whether it is not Python alone, though it has one file
    # Whether an error of the baseline's alone may mean that it lacks what the case calls.
    can_be_new: bool = True
    # Its files.
    bundled: bool = False  # whether they are Abreast's, and so need nothing outside their folder
    # Whether pytest's rules find its imports, its conftest.py files and its settings.
    under_pytest: bool = False
    # Its packages.
    packages: tuple[str, ...] = ()  # for each set that is built
    borrowed: tuple[str, ...] = ()  # from the conductor, so that both sides have one release
    # Its processes. Importing a user's suite may change the process, so only Abreast's share one.
    shares_process: bool = False
    # Whether its calls are known to do their work, the same each time, after a quick set-up.
    stateless: bool = False
    # Whether its cases were not written to be timed, so that one which is unfit is left out.
    ordinary_tests: bool = False

    def may_start_slowly(self, device: str) -> bool:
        """Say whether its cases must be checked for a slow start, which takes a while for each."""
        return device != "cpu" or not (self.stateless or self.ordinary_tests)


_NATIVE = Traits(per_runtime=True)
BUILT_IN = replace(_NATIVE, bundled=True, shares_process=True, stateless=True)
TRAITS = {
    Format.NATIVE: _NATIVE,
    Format.ASV: Traits(crosses_params=True, borrowed=("asv_runner",)),
    Format.PYTEST: Traits(under_pytest=True, packages=("pip:pytest",)),
    Format.TESTS: Traits(under_pytest=True, packages=("pip:pytest",), ordinary_tests=True),
    Format.COMMANDS: Traits(launched=True, any_language=True, can_be_new=False, bundled=True),
    Format.IMPORTS: Traits(launched=True, launches_overlap=True, bundled=True),
}

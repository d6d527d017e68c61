"""FluxMLBenchmarks' spellings, which name the command with a flag."""

from collections.abc import Sequence

from abreast.system.errors import UsageError

COMMANDS = {"--pr": "run", "--cli": "run", "--cache-setup": "setup", "--merge-reports": "merge"}


def respelt(words: Sequence[str]) -> list[str]:
    """Turn `--cache-setup …` and `run --cache-setup …` into `setup …`, and so on."""
    given = [word for word in words if word in COMMANDS]
    if not given:
        return list(words)
    rest = [word for word in words if word not in COMMANDS]
    commands = {COMMANDS[word] for word in given}
    if rest and rest[0] in COMMANDS.values():
        commands.add(rest.pop(0))
    if len(commands := commands - {"run"}) > 1:
        raise UsageError(f"{' and '.join(sorted(commands))} are two commands. Give one.")
    return [next(iter(commands), "run"), *rest]

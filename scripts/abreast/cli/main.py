"""The entry point, which turns errors into messages and exit statuses.

It imports next to nothing before it can catch a Ctrl-C. Only a gate ever exits 1.
"""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import takewhile

_FAILED = 3
_NO_ANSWER = "There is no answer. The standard error says why."


def main(words: Sequence[str] | None = None) -> int:
    try:
        return _run(words)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`
        return 128 + signal.SIGPIPE
    except Exception:
        sys.excepthook(*sys.exc_info())
        print("abreast: that is a fault in Abreast itself.", file=sys.stderr)
        return _FAILED
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # or Python would complain once more on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        gc.freeze()  # so that exiting need not free what has been imported


def _run(words: Sequence[str] | None) -> int:
    from abreast.cli import streams
    from abreast.commands.output import collecting, tell

    if words is None:
        words = sys.argv[1:]
        streams.guard(is_data=words[:1] == ["export"])
    # Looked for here, so that words which cannot be parsed get a document too.
    wants_json = "--json" in takewhile(lambda word: word != "--", words)
    with collecting() if wants_json else nullcontext() as answers:
        status, message = _attempt(words)
    if message:
        tell(message)
    if wants_json:
        from abreast.report import document

        if answers and not message:
            print(document.render(status, *answers[-1]), flush=True)
        else:
            print(document.without_answer(status, message or _NO_ANSWER), flush=True)
    return status


def _attempt(words: Sequence[str]) -> tuple[int, str]:
    """Return the command's status, and the message with which it has ended early, if any."""
    from abreast.cli import arguments
    from abreast.cli.dispatch import dispatch
    from abreast.commands.output import tell
    from abreast.model.statuses import BAD_USAGE, DONE
    from abreast.suites.selection import NothingToTime
    from abreast.system.credentials import PASSWORD_VARIABLE
    from abreast.system.errors import Refused, UsageError, explain

    try:
        options, others = arguments.parse(words)
        if vars(options).get("push_password"):
            tell(
                f"abreast: others can see --push-password with `ps`. {PASSWORD_VARIABLE} is safer."
            )
        # Snakemake would take these, but the run is planned before it starts.
        for word in (word for word in others if word.startswith(("--config", "-C"))):
            flag = "-C" if word.startswith("-C") else word.partition("=")[0]
            raise UsageError(f"Snakemake's {flag} would be ignored. Use --configfile FILE.")
        status = dispatch(options, others)
        sys.stdout.flush()
    except NothingToTime as news:
        return DONE, str(news)
    except (UsageError, Refused) as error:
        return BAD_USAGE, f"abreast: {error}"
    except BrokenPipeError:
        raise
    except OSError as error:
        return _FAILED, f"abreast: {explain(error)}"
    return status, ""

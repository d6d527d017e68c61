"""The entry point, which turns errors into messages and exit statuses."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from abreast.cli import arguments
from abreast.cli.dispatch import dispatch
from abreast.commands.output import BAD_USAGE, DONE, FAILED, tell
from abreast.suites.selection import EmptyShard
from abreast.system.credentials import PASSWORD_VARIABLE
from abreast.system.errors import UsageError, explain


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        options, others = arguments.parse(sys.argv[1:] if words is None else words)
        if vars(options).get("push_password"):
            tell(
                f"abreast: others can see --push-password with `ps`. {PASSWORD_VARIABLE} is safer."
            )
        return dispatch(options, others)
    except EmptyShard as news:
        tell(str(news))
        return DONE
    except UsageError as error:
        tell(f"abreast: {error}")
        return BAD_USAGE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`; without this, Python complains once more on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        tell(f"abreast: {explain(error)}")
        return FAILED
    finally:
        gc.freeze()  # so that exiting need not free what has been imported

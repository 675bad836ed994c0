"""The `unmingle` command. Each subcommand imports what it needs only when it runs, so that help comes at once."""

import os
import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

import unmingle
from unmingle.cli import find, identify, models, repair, separate, stream, ui
from unmingle.cli.options import refuse_options
from unmingle.cli.terminal import abandon_output, show_notes, tell

app = App(
    name="unmingle",
    help="Split a one-microphone recording into its sources, given example audio of each. Start with: unmingle demo",
    help_format="plaintext",
    version=unmingle.__version__,
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False, validator=refuse_options),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
COMMANDS: tuple[Callable[..., int | None], ...] = (
    separate.demo,
    models.learn,
    separate.separate,
    separate.denoise,
    repair.declip,
    repair.inpaint,
    find.find,
    identify.identify,
    stream.stream,
    models.tune,
    models.inspect,
    separate.evaluate,
    ui.ui,
)
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0, or 1 for bad input, 2 for bad usage, 130 when interrupted, and 141 for a closed pipe."""
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # As dsp/parallel.py does, but before numpy uses Accelerate.
    _interrupt_on_signals()
    try:
        with show_notes():
            status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except unmingle.UnmingleError as error:
        tell(f"error: {error}")
        return 1
    except CycloptsError as error:
        tell(f"error: {error} (see --help)")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        abandon_output()
        return 141
    except OSError as error:  # Such as a full disk under standard output.
        abandon_output()
        tell(f"error: {error}")
        return 1
    return status or 0


def _interrupt_on_signals() -> None:
    """A request to end, a closed terminal and Windows's Ctrl-Break act as Ctrl-C, so that partial files are removed."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

    def interrupt(number: int, frame: object) -> None:
        if number != signal.SIGTERM:
            signal.signal(number, signal.SIG_IGN)  # A closing terminal hangs up twice, and would cut the removal short.
        raise KeyboardInterrupt

    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:  # Under nohup the work is meant to go on.
            signal.signal(number, interrupt)

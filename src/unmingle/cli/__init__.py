"""The `unmingle` command. Each subcommand imports what it needs only when it runs, so that help comes at once."""

import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

import unmingle
from unmingle.cli import identify, models, repair, separate, stream, ui
from unmingle.cli.terminal import abandon_output, show_notes, tell

app = App(
    name="unmingle",
    help="Split a one-microphone recording into its sources, given example audio of each. Start with: unmingle demo",
    help_format="plaintext",
    version=unmingle.__version__,
    default_parameter=Parameter(negative=()),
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
    """The exit status: 0, or 1 for bad input, 2 for bad usage, 130 when interrupted, and 141 when unheard."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that partial files are removed.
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

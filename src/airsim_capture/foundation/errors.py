"""Failures that the user can mend. The commands print these as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class ToolkitError(Exception):
    """Its message names the cause and the mend."""


class InputError(ToolkitError, ValueError):
    """A wrong option, or a file that is not what it should be."""


class StorageError(ToolkitError):
    """Something could not be written, or another writer holds it."""


class SimulatorError(ToolkitError):
    """The simulator cannot go on."""


class ViewError(SimulatorError):
    """One view failed. The capture records that, goes on, and tries the view again on resume."""


def suggest(word: str, choices: Iterable[str], most: int = 3, closeness: float = 0.6) -> str:
    """A sentence that offers the choices nearest to `word`, with a leading space; empty if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = [repr(by_folded[match]) for match in get_close_matches(word.casefold(), by_folded, most, closeness)]
    return f" Did you mean {' or '.join(near)}?" if near else ""

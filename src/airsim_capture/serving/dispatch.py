"""Finds the handler of a call and checks its arguments, with rpclib's strictness and its error texts."""

from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any, NamedTuple, TypeVar, get_type_hints

from airsim_capture.simulators.airsim.calls import Tail
from airsim_capture.simulators.airsim.dialects import Dialect

Function = TypeVar("Function", bound=Callable[..., Any])


class CallError(Exception):
    """What the C++ handler would throw."""


class WouldCrashError(CallError):
    """Input that Unreal does not check. Saying so is more use to a script's author than dying."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}, which is likely to crash a real Unreal")


def remote(tail: Tail = Tail.NONE, only: Dialect | None = None) -> Callable[[Function], Function]:
    """Marks a method as the remote call of the same name. Its annotations give the arguments before the `tail`."""

    def mark(method: Function) -> Function:
        method.__dict__["remote"] = tail, only
        return method

    return mark


class Handler(NamedTuple):
    function: Callable[..., Any]
    kinds: list[Any]
    tail: Tail


class Dispatcher:
    def __init__(
        self, dialect: Dialect, vehicle: str, apis: Iterable[object], on_missing: Callable[[str], None] | None = None
    ) -> None:
        self.dialect = dialect
        self.handlers = {name: handler for api in apis for name, handler in _handlers(api, dialect)}
        self._vehicle = vehicle
        self._on_missing = on_missing
        self._missing: set[str] = set()
        self._game_thread = Lock()

    def answer(self, method: str, arguments: list[Any]) -> tuple[str | None, Any]:
        """The error and the result."""
        count = len(arguments)
        if method not in self.handlers:
            if self._on_missing and method not in self._missing:
                self._missing.add(method)
                self._on_missing(method)
            return f"rpclib: server could not find function '{method}' with argument count {count}.", None
        handler = self.handlers[method]
        kinds = handler.kinds + [type(value) for value in handler.tail.values(self.dialect, "")]
        if count != len(kinds):
            # rpclib really does swap the two numbers.
            return (
                f"rpclib: client error C0002: Function '{method}' was called with an invalid number of arguments. "
                f"Expected: {count}, got: {len(kinds)}"
            ), None
        try:
            return None, self._run(handler, self._decode(kinds, arguments))
        except Exception as error:  # Like rpclib, turn whatever a handler throws into an answer.
            return (
                f"rpclib: function '{method}' (called with {count} arg(s)) threw an exception. "
                f"The exception contained this information: {error}."
            ), None

    def _decode(self, kinds: list[Any], arguments: list[Any]) -> list[Any]:
        try:
            return [self.dialect.decode(kind, raw) for kind, raw in zip(kinds, arguments, strict=True)]
        except TypeError:
            raise CallError("std::bad_cast") from None

    def _run(self, handler: Handler, values: list[Any]) -> Any:
        own, tail = values[: len(handler.kinds)], values[len(handler.kinds) :]
        if tail and handler.tail is not Tail.NED:
            self._check_vehicle(tail[0], handler.tail)
            if tail[-1] is True:
                raise WouldCrashError("there is no external camera")
        with self._game_thread:
            return handler.function(*own)

    def _check_vehicle(self, name: str, tail: Tail) -> None:
        if name not in ("", self._vehicle):
            raise no_vehicle_api(name) if tail is Tail.VEHICLE else WouldCrashError(f"there is no vehicle '{name}'")


def no_vehicle_api(name: str) -> CallError:
    return CallError(f"Vehicle API for '{name}' is not available")


def _handlers(api: object, dialect: Dialect) -> Iterable[tuple[str, Handler]]:
    for name in dir(type(api)):
        if marks := getattr(getattr(type(api), name), "remote", None):
            tail, only = marks
            function = getattr(api, name)
            if only in (None, dialect):
                kinds = [kind for argument, kind in get_type_hints(function).items() if argument != "return"]
                yield name, Handler(function, kinds, tail)

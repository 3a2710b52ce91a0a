"""Ways to reach a server: a socket of our own, or the one inside a user's AirSim client."""

import socket
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

import msgpack

from airsim_capture.foundation.errors import InputError, SimulatorError
from airsim_capture.simulators.airsim.wire import ReplyReader, pack_request

DEFAULT_PORT = 41451
CONNECT_TIMEOUT_S = 5.0


class LinkError(SimulatorError):
    """The connection broke or fell silent. The call may have run, and Unreal may since have been restarted."""


class DroppedError(LinkError):
    pass


class StalledError(LinkError):
    pass


class RemoteError(SimulatorError):
    """The server answered a call with an error."""

    def __init__(self, method: str, text: str) -> None:
        self.unknown_method = "could not find function" in text
        self.wrong_count = "invalid number of arguments" in text
        self.wrong_type = "bad_cast" in text or "bad cast" in text.lower()
        if self.unknown_method:
            cause = "it has no such call. Check SimMode in settings.json, or update the plugin"
        elif self.wrong_count or self.wrong_type:
            cause = "this build takes other arguments than the releases we know. Please report `capture doctor --json`"
        else:
            cause = "it failed inside Unreal, whose Output Log may say more"
        super().__init__(f"The simulator refused {method}: {cause}. It said: {text:.400}")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "Address":
        try:
            parts = urlsplit(url.strip())
            if parts.scheme == "airsim" and parts.hostname and parts.path in ("", "/") and not parts.query:
                parts.hostname.encode("idna")
                return cls(parts.hostname, DEFAULT_PORT if parts.port is None else parts.port)
        except ValueError:
            pass
        raise InputError(f"{url!r} is not a simulator's address. Write it like airsim://127.0.0.1:{DEFAULT_PORT}.")

    def __str__(self) -> str:
        return f"airsim://[{self.host}]:{self.port}" if ":" in self.host else f"airsim://{self.host}:{self.port}"


class Connection(Protocol):
    @property
    def address(self) -> Address: ...

    @property
    def reads_floats_quickly(self) -> bool:
        """Whether a depth image takes a moment, and not minutes."""

    def call(self, method: str, arguments: list[Any], extra_s: float = 0.0) -> Any:
        """The unpacked result. `extra_s` is how long the call itself is meant to take."""

    def close(self) -> None: ...


class SocketConnection:
    """Opens on the first call, and again on the call after a failure. It never repeats a call by itself."""

    reads_floats_quickly = True

    def __init__(self, address: Address, timeout_s: float) -> None:
        self.address = address
        self._timeout_s = timeout_s
        self._link: tuple[socket.socket, ReplyReader] | None = None
        self._next_id = 0

    def call(self, method: str, arguments: list[Any], extra_s: float = 0.0) -> Any:
        link, reader = self._link = self._link or self._open()
        sent_id, self._next_id = self._next_id, (self._next_id + 1) % 2**32
        answered = False
        try:
            link.settimeout(self._timeout_s + extra_s)
            link.sendall(pack_request(sent_id, method, arguments))
            reply_id, error, result = reader.read(images=method == "simGetImages")
            if reply_id != sent_id:
                raise ValueError("the reply is to another request")
            answered = True
        except TimeoutError:
            raise StalledError(
                f"{self.address} did not answer {method} within {self._timeout_s + extra_s:g} s. Check that Unreal is "
                "playing and not minimised; if it is compiling shaders, wait or raise --timeout."
            ) from None
        except OSError as fault:
            raise DroppedError(f"Lost {self.address} during {method} ({fault}). Is Unreal still playing?") from None
        except (ValueError, TypeError, msgpack.UnpackException) as fault:
            raise LinkError(f"{self.address} does not speak AirSim's protocol ({fault}). Check the port.") from None
        finally:
            # After anything short of a whole reply, Ctrl-C included, the rest of it would be read as the next one.
            if not answered:
                self.close()
        if error is not None:
            raise RemoteError(method, str(error))
        return result

    def close(self) -> None:
        if self._link:
            self._link[0].close()
            self._link = None

    def _open(self) -> tuple[socket.socket, ReplyReader]:
        try:
            link = socket.create_connection(self.address, min(CONNECT_TIMEOUT_S, self._timeout_s))
        except OSError as fault:
            raise LinkError(
                f"Cannot reach {self.address} ({fault.strerror or fault}). Press Play in Unreal, or start "
                "`capture serve`. From WSL or another machine, check LocalHostIp in settings.json and the firewall."
            ) from None
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return link, ReplyReader(link)


class BorrowedConnection:
    """The transport of an `airsim` or `cosysairsim` client, with its own timeout. It stays the user's to close."""

    def __init__(self, client: Any) -> None:
        try:
            self._transport = client.client
            host, port = self._transport.address.unpack()
        except AttributeError:
            raise InputError(
                f"A {type(client).__name__} is no AirSim client. Pass an airsim:// address, or a VehicleClient or "
                "MultirotorClient from the airsim or cosysairsim package."
            ) from None
        self.address = Address(str(host), int(port))
        # The msgpack that msgpack-rpc-python installs is pure Python, and needs over a minute for 1080p depth.
        self.reads_floats_quickly = msgpack.Unpacker.__module__ != "msgpack.fallback"

    def call(self, method: str, arguments: list[Any], extra_s: float = 0.0) -> Any:
        try:
            return self._transport.call(method, *arguments)
        except Exception as fault:
            # Matched by name, since two packages supply `msgpackrpc` and we import neither.
            if type(fault).__name__ == "RPCError":
                raise RemoteError(method, str(fault)) from None
            kind = StalledError if type(fault).__name__ == "TimeoutError" else LinkError
            raise kind(f"The client lost {self.address} during {method} ({fault}).") from fault

    def close(self) -> None:
        pass

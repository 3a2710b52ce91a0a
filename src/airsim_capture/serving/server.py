"""The TCP server: a thread for each client, whose calls are answered in order."""

import os
import socket
import socketserver
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Any

import msgpack

from airsim_capture.foundation.errors import InputError
from airsim_capture.serving.dispatch import Dispatcher
from airsim_capture.serving.replies import pack_reply
from airsim_capture.simulators.airsim.connection import Address
from airsim_capture.simulators.airsim.wire import NOTIFICATION, REQUEST

MAX_REQUEST_BYTES = 1 << 22


class AirSimServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    # On Windows this flag would let two servers share a port.
    allow_reuse_address = os.name != "nt"

    def __init__(self, dispatcher: Dispatcher, host: str = "127.0.0.1", port: int = 0) -> None:
        self.dispatcher = dispatcher
        self._links: set[socket.socket] = set()
        try:
            super().__init__((host, port), socketserver.BaseRequestHandler)
        except OSError as error:
            raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None

    @property
    def address(self) -> Address:
        return Address(*self.socket.getsockname())

    @contextmanager
    def in_background(self) -> Iterator[Address]:
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield self.address
        finally:
            self.shutdown()
            self.server_close()

    def server_close(self) -> None:
        super().server_close()
        for link in list(self._links):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def finish_request(self, request: Any, client_address: Any) -> None:
        self._links.add(request)
        unpacker = msgpack.Unpacker(max_buffer_size=MAX_REQUEST_BYTES)
        # A client that vanishes, or sends something other than msgpack-RPC, is just dropped.
        with suppress(OSError, ValueError, msgpack.UnpackException):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while received := request.recv(1 << 16):
                unpacker.feed(received)
                for message in unpacker:
                    self._handle(request, message)
        self._links.discard(request)

    def respond(self, link: socket.socket, message_id: int, method: str, arguments: list[Any]) -> None:
        for piece in pack_reply(self.dispatcher.dialect, message_id, *self.dispatcher.answer(method, arguments)):
            link.sendall(piece)

    def _handle(self, link: socket.socket, message: Any) -> None:
        match message:
            case [kind, int(message_id), str(method) | bytes(method), list(arguments)] if kind == REQUEST:
                self.respond(link, message_id, self.dispatcher.dialect.decode(str, method), arguments)
            case [kind, str(method), list(arguments)] if kind == NOTIFICATION:
                self.dispatcher.answer(method, arguments)
            case _:
                raise ValueError("not a msgpack-RPC request")

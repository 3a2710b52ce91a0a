"""msgpack-RPC framing. Messages carry no length, so replies are parsed as they arrive.

Image payloads are megabytes, and float images are arrays of two million msgpack values. Both bypass the unpacker:
they are received straight into an array and used where they lie.
"""

from collections.abc import Callable
from typing import Any, Protocol

import msgpack
import numpy as np
from numpy.typing import NDArray

REQUEST, REPLY, NOTIFICATION = 0, 1, 2
FLOAT32_MARKER = 0xCA
FLOAT32_RECORD = np.dtype([("marker", "u1"), ("value", ">f4")])
MAX_PAYLOAD_BYTES = 1 << 29  # A 16K colour frame is 400 MB.

_BIN_LENGTH_BYTES = {b"\xc4": 1, b"\xc5": 2, b"\xc6": 4}


class Stream(Protocol):
    """The receiving half of a socket."""

    def recv_into(self, buffer: memoryview, /) -> int: ...


def pack_request(message_id: int, method: str, arguments: list[Any]) -> bytes:
    packed: bytes = msgpack.packb([REQUEST, message_id, method, arguments])
    return packed


class ReplyReader:
    """Reads one reply at a time. Raises ValueError for anything that is no reply, and OSError for a broken stream."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._chunk = memoryview(bytearray(1 << 16))
        self._unpacker = msgpack.Unpacker(max_buffer_size=MAX_PAYLOAD_BYTES, unicode_errors="replace")

    def read(self, *, images: bool = False) -> tuple[int, Any, Any]:
        """The next message id, error and result. With `images`, the result is a list of ImageResponse structs."""
        if self._pull(self._unpacker.read_array_header) != 4 or self._value() != REPLY:
            raise ValueError("not a msgpack-RPC reply")
        message_id, error = self._value(), self._value()
        if error is not None or not images:
            return message_id, error, self._value()
        return message_id, None, [self._image() for _ in range(self._pull(self._unpacker.read_array_header))]

    def _image(self) -> dict[str, Any] | list[Any]:
        readers: dict[str, Callable[[], Any]] = {"image_data_uint8": self._bytes, "image_data_float": self._floats}
        try:
            count = self._pull(self._unpacker.read_map_header)
        except ValueError:
            count = self._pull(self._unpacker.read_array_header)
            return [self._bytes(), self._floats(), *(self._value() for _ in range(count - 2))]
        names = (self._value() for _ in range(count))
        return {name: readers.get(name, self._value)() for name in names}

    def _bytes(self) -> NDArray[np.uint8]:
        length_bytes = _BIN_LENGTH_BYTES.get(self._exactly(1).tobytes())
        if length_bytes is None:
            raise ValueError("an image's pixels are not a msgpack bin")
        return self._exactly(int.from_bytes(self._exactly(length_bytes).tobytes()))

    def _exactly(self, size: int) -> NDArray[np.uint8]:
        payload, filled = self._begin_payload(size)
        while filled < size:
            filled += self._receive(payload.data[filled:])
        return payload

    def _floats(self) -> NDArray[np.floating[Any]]:
        count = self._pull(self._unpacker.read_array_header)
        stride = FLOAT32_RECORD.itemsize
        payload, filled = self._begin_payload(count * stride)
        checked = 0
        while (payload[checked:filled:stride] == FLOAT32_MARKER).all():
            if filled == len(payload):
                return payload.view(FLOAT32_RECORD)["value"]
            checked = filled - filled % stride
            filled += self._receive(payload.data[filled:])
        # Later msgpack libraries write a whole-valued float as an integer, and the records lose their stride.
        self._unpacker.feed(payload[:filled].tobytes() + self._unpacker.read_bytes(MAX_PAYLOAD_BYTES))
        return np.array([self._value() for _ in range(count)], np.float32)

    def _begin_payload(self, size: int) -> tuple[NDArray[np.uint8], int]:
        """An array for the next `size` bytes, and how many of them had already been received."""
        if size > MAX_PAYLOAD_BYTES:
            raise ValueError(f"an image of {size:,} bytes is over the limit of {MAX_PAYLOAD_BYTES:,}")
        payload = np.empty(size, np.uint8)
        buffered = self._unpacker.read_bytes(size)
        payload.data[: len(buffered)] = buffered
        return payload, len(buffered)

    def _value(self) -> Any:
        return self._pull(self._unpacker.unpack)

    def _pull(self, parse: Callable[[], Any]) -> Any:
        while True:
            try:
                return parse()
            except msgpack.OutOfData:
                self._unpacker.feed(self._chunk[: self._receive(self._chunk)])

    def _receive(self, buffer: memoryview) -> int:
        received = self._stream.recv_into(buffer)
        if not received:
            raise ConnectionResetError("the simulator closed the connection")
        return received

"""What every request passes before a server looks at it: the token, the size of its body, and room for it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from secrets import compare_digest

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reid.fog.messages import MOST_BODY_BYTES, RefusedError
from reid.fog.meters import Meter

MOST_BYTES_HELD = 128 * 2**20
"""By all the requests in hand."""
LEAST_BYTES_HELD = 64 * 2**10
"""By one, so that their number is bounded too."""
SILENCE_S = 60
_PRIVATE = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def refusal(status: int, text: str) -> Response:
    headers = {401: _CHALLENGE, 429: {"Retry-After": "1"}, 503: {"Retry-After": "2"}}.get(status)
    return JSONResponse({"detail": text}, status, headers)


@dataclass
class Traffic:
    received: Meter = field(default_factory=Meter)
    """Bytes of bodies."""
    refused: int = 0
    """Requests that got a 429."""
    held_bytes: int = 0


@dataclass
class Guard:
    app: ASGIApp
    token: str = field(repr=False)
    traffic: Traffic
    uploads: Mapping[str, int] = field(default_factory=dict)
    """The limits of paths whose bodies go straight to disk."""
    sign_in: Callable[[int, Mapping[str, str]], Response] | None = None
    """Gives the body of the 401 for `/`, since a browser cannot send the token until a page has asked for it."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                self.traffic.refused += message["status"] == 429
                message["headers"] = [*message["headers"], *_PRIVATE]
            await send(message)

        headers, route = dict(scope["headers"]), (scope["method"], scope["path"])
        if route == ("GET", "/health"):
            return await JSONResponse({"status": "ok"})(scope, receive, answer)
        if not self._has_token(headers.get(b"authorization", b"")):
            page = self.sign_in(401, _CHALLENGE) if self.sign_in and route == ("GET", "/") else None
            text = "Send the header `Authorization: Bearer TOKEN`, with the token in the server's --token-file."
            return await (page or refusal(401, text))(scope, receive, answer)

        body = _Body(receive, self.uploads.get(scope["path"], MOST_BODY_BYTES), self.traffic)
        try:
            body.expect(int(headers.get(b"content-length", 0)))
        except RefusedError as error:
            return await refusal(error.status, str(error))(scope, receive, answer)
        try:
            await self.app(scope, body.receive, answer)
        finally:
            self.traffic.held_bytes -= body.held_bytes

    def _has_token(self, authorization: bytes) -> bool:
        scheme, _, given = authorization.partition(b" ")
        return scheme.lower() == b"bearer" and compare_digest(given.strip(), self.token.encode())


@dataclass
class _Body:
    """One sent in chunks declares no length, and a drone out of range never finishes its own."""

    source: Receive
    limit: int
    traffic: Traffic
    held_bytes: int = 0
    _read_bytes: int = 0
    _is_whole: bool = False

    def expect(self, size: int) -> None:
        if size > self.limit:
            raise RefusedError(413, f"The body is larger than the limit of {self.limit // 2**20:,} MB. Send less.")
        if (more := min(max(size, LEAST_BYTES_HELD), MOST_BODY_BYTES) - self.held_bytes) > 0:
            if self.traffic.held_bytes + more > MOST_BYTES_HELD:
                raise RefusedError(429, "The server holds too many requests. Send this again in a moment.")
            self.held_bytes += more
            self.traffic.held_bytes += more

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout(None if self._is_whole else SILENCE_S):
                message = await self.source()
        except TimeoutError:
            raise RefusedError(408, f"Nothing more of the body came for {SILENCE_S} s. Send it again.") from None
        size, self._is_whole = len(message.get("body", b"")), not message.get("more_body")
        self._read_bytes += size
        self.traffic.received.add(size)
        self.expect(self._read_bytes)
        return message

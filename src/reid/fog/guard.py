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


@dataclass
class Guard:
    app: ASGIApp
    token: str = field(repr=False)
    traffic: Traffic
    uploads: Mapping[str, int] = field(default_factory=dict)
    """The limits of paths whose bodies go straight to disk."""
    sign_in: Callable[[int, Mapping[str, str]], Response] | None = None
    """Gives the body of the 401 for `/`, since a browser cannot send the token until a page has asked for it."""
    _held_bytes: int = 0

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

        limit = self.uploads.get(scope["path"], MOST_BODY_BYTES)
        declared = int(headers.get(b"content-length", limit if b"transfer-encoding" in headers else 0))
        held = min(max(declared, LEAST_BYTES_HELD), MOST_BODY_BYTES)
        if declared > limit:
            return await refusal(413, _too_large(limit))(scope, receive, answer)
        if self._held_bytes + held > MOST_BYTES_HELD:
            return await refusal(429, "The server holds too many requests. Send it again.")(scope, receive, answer)
        self._held_bytes += held
        try:
            await self.app(scope, self._limited(receive, limit), answer)
        finally:
            self._held_bytes -= held

    def _has_token(self, authorization: bytes) -> bool:
        scheme, _, given = authorization.partition(b" ")
        return scheme.lower() == b"bearer" and compare_digest(given.strip(), self.token.encode())

    def _limited(self, receive: Receive, limit: int) -> Receive:
        """A body sent in chunks declares no length, and a drone out of range never finishes its own."""
        count, is_whole = 0, False

        async def limited() -> Message:
            nonlocal count, is_whole
            try:
                async with asyncio.timeout(None if is_whole else SILENCE_S):
                    message = await receive()
            except TimeoutError:
                raise RefusedError(408, f"Nothing more of the body came for {SILENCE_S} s. Send it again.") from None
            size, is_whole = len(message.get("body", b"")), not message.get("more_body")
            self.traffic.received.add(size)
            if (count := count + size) > limit:
                raise RefusedError(413, _too_large(limit))
            return message

        return limited


def _too_large(limit: int) -> str:
    return f"The body is larger than the limit of {limit // 2**20:,} MB. Send less in one request."

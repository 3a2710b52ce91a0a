"""Calls to an edge or a hub."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import httpx

from airsim_capture import InputError, ToolkitError
from reid.fog.tokens import read_token

CONNECT_S = 5
SLOWEST_BYTES_PER_S = 2000
"""The system takes a whole body at once, so the wait for the answer must cover its crossing of a slow link."""
_MOST_WAIT_S = 30
_FIXED_HEADER_BYTES = 105


class AwayError(ToolkitError):
    """The server cannot be reached or is busy. The same call may succeed later."""

    def __init__(self, text: str, retry_after_s: float | None = None) -> None:
        super().__init__(text)
        self.retry_after_s = retry_after_s


class Peer:
    """Threads may share it. It follows no redirect and uses no proxy, so the token goes nowhere else."""

    def __init__(self, url: str, token_file: Path, ca_file: Path | None = None, timeout_s: float | None = 60) -> None:
        self.url, self._token_file, self._timeout_s = _checked_url(url), token_file, timeout_s
        self._client = httpx.Client(
            base_url=self.url,
            verify=_trust(ca_file) if self.url.startswith("https") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx.Timeout(timeout_s, connect=CONNECT_S),
            trust_env=False,
        )
        self._client.headers.clear()
        self._client.headers["Authorization"] = f"Bearer {read_token(token_file)}"
        self.overhead_bytes = _FIXED_HEADER_BYTES + len(self.url) + len(self._client.headers["Authorization"])
        """About what HTTP adds to a request's body."""

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        if self._timeout_s and isinstance(body := options.get("content"), bytes):
            options["timeout"] = httpx.Timeout(self._timeout_s + len(body) / SLOWEST_BYTES_PER_S, connect=CONNECT_S)
        with self.stream(method, path, **options) as response:
            response.read()
            return response

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._failure(response)
                yield response
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise InputError(
                    f"The certificate of {self.url} is not trusted ({error}). Name it, or its issuer's, with --ca-file."
                ) from error
            raise AwayError(f"{self.url} does not answer ({str(error) or type(error).__name__}).") from error

    def _failure(self, response: httpx.Response) -> ToolkitError:
        response.read()
        status = response.status_code
        try:
            text = f"{self.url} answered {status}: {response.json()['detail']}"
        except (ValueError, KeyError, TypeError):
            text = f"{self.url} answered {status} {response.reason_phrase}."
        if status == 401:
            return InputError(f"{self.url} refuses the token in {self._token_file}. Give a copy of its --token-file.")
        if status in (408, 429) or status >= 500:
            wait = response.headers.get("Retry-After", "")
            return AwayError(text, min(int(wait), _MOST_WAIT_S) if wait.isdecimal() else None)
        return InputError(f"{text}. Are the edge's and the hub's addresses swapped?" if status == 404 else text)

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _checked_url(text: str) -> str:
    try:
        url = httpx.URL(text.strip() if "://" in text else f"http://{text.strip()}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or (url.port or 0) > 65535:
        raise InputError("Write a server's address as http://127.0.0.1:8701 or https://HOST:PORT, with no token in it.")
    return str(url).rstrip("/")


def _trust(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"Cannot use --ca-file {ca_file}: {error.strerror}. Give a certificate in PEM.") from error

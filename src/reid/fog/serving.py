"""What the edge and the hub share as servers."""

import ipaddress
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from airsim_capture import InputError, StorageError, ToolkitError, package_version, sole_writer
from reid.fog.guard import refusal
from reid.fog.messages import RefusedError

IDLE_CONNECTION_S = 75


def new_api(title: str) -> FastAPI:
    api = FastAPI(
        title=title,
        version=package_version(),
        description="Every request but `GET /health` needs the header `Authorization: Bearer TOKEN`.",
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for kind in (ToolkitError, ClientDisconnect):
        api.add_exception_handler(kind, _refuse)
    return api


async def _refuse(request: Request, error: Exception) -> Response:
    status = error.status if isinstance(error, RefusedError) else 503 if isinstance(error, StorageError) else 400
    return refusal(status, str(error))


class Listener:
    """Takes its port at once, so that a clash shows before a model is loaded."""

    def __init__(self, host: str, port: int, certificate: Path | None = None, key: Path | None = None) -> None:
        if key and not certificate:
            raise InputError("--tls-key needs its certificate. Give that with --tls-cert.")
        if certificate:
            _check_certificate(certificate, key)
        self._certificate, self._key = certificate, key
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self.socket = socket.create_server((host, port), family=family, backlog=1024)
        except (OSError, TypeError) as error:  # A name that no host could have gives the second.
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise InputError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from error
        # Connections inherit this. Without it, the body of an answer waits 40 ms behind its headers.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = self.socket.getsockname()[:2]
        self.is_exposed = not (certificate or ipaddress.ip_address(address).is_loopback)
        """Tokens and crops would cross a network unencrypted."""
        self.url = f"{'https' if certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"

    def server(self, app: ASGIApp) -> uvicorn.Server:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=IDLE_CONNECTION_S,
            timeout_graceful_shutdown=10,
            ssl_certfile=self._certificate,
            ssl_keyfile=self._key,
        )
        return uvicorn.Server(config)

    def serve(self, app: ASGIApp) -> None:
        """Until Ctrl-C or SIGTERM, after which the requests in hand are finished."""
        with suppress(KeyboardInterrupt):
            self.server(app).run([self.socket])


def _check_certificate(certificate: Path, key: Path | None) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InputError(
            f"Cannot use --tls-cert {certificate} with --tls-key {key or certificate}: {error.strerror}. "
            "Give a certificate and its key, in PEM and without a password."
        ) from error


@contextmanager
def own_folder(folder: Path) -> Iterator[None]:
    """A server's state, which it holds alone. A new one is closed to other users."""
    with ExitStack() as held:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            held.enter_context(sole_writer(folder))
        except (OSError, ToolkitError) as error:
            cause = error.strerror if isinstance(error, OSError) else "another server has it, or it is read-only"
            raise StorageError(f"Cannot use {folder}: {cause}. Give this server a --state of its own.") from error
        yield

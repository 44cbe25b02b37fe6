"""One HTTP request with a limit on its whole time and size. Failures are a few fixed words, with no URL in them."""

import asyncio
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx
import socksio

from exporter import __version__
from exporter.base.addresses import is_loopback
from exporter.base.files import MB


class FetchFailed(Exception):
    def __init__(self, cause: str, *, maybe_received: bool) -> None:
        super().__init__(cause)
        self.cause = cause
        self.maybe_received = maybe_received
        """False only when the request surely never left."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the certificates is slow and takes memory, so every client shares them."""
    return httpx.create_ssl_context()


def client_options(url: str) -> dict[str, Any]:
    """For an `httpx` client: no certificates are loaded for plain HTTP, and loopback never goes through a proxy."""
    parts = urlsplit(url)
    verify = _tls_context() if parts.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return {"verify": verify, "trust_env": not is_loopback(parts.hostname or "")}


async def fetch(
    url: str,
    *,
    deadline: float,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    limit: int = 32 * MB,
    read_body: bool = True,
    **request: Any,
) -> Reply:
    """Follows no redirect, since that would carry a token elsewhere. `request` is for `httpx`: data, json, auth."""
    try:
        options = client_options(url)
    except OSError:
        raise FetchFailed("the certificate file cannot be loaded", maybe_received=False) from None
    sent = {"User-Agent": f"hermes-exporter/{__version__}", "Accept-Encoding": "identity", **(headers or {})}
    try:
        async with (
            asyncio.timeout(deadline),
            httpx.AsyncClient(**options, timeout=httpx.Timeout(None, connect=deadline / 2)) as client,
            client.stream(method, url, headers=sent, **request) as response,
        ):
            return Reply(response.status_code, response.headers, await _body(response, limit) if read_body else b"")
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        cause = "certificate refused" if "CERTIFICATE" in str(error) else "no connection"
        raise FetchFailed(cause, maybe_received=False) from None
    except socksio.SOCKSError:  # httpx lets it through
        raise FetchFailed("the proxy does not speak SOCKS5", maybe_received=False) from None
    except TimeoutError:
        raise FetchFailed("timed out", maybe_received=True) from None
    except (httpx.HTTPError, OSError):
        raise FetchFailed("connection dropped", maybe_received=True) from None
    except (httpx.InvalidURL, ValueError, ImportError):
        raise FetchFailed("the URL, token or proxy cannot be used", maybe_received=False) from None


async def _body(response: httpx.Response, limit: int) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > limit:
            size = f"{limit // MB} MB" if limit >= MB else f"{limit // 1024} KB"
            raise FetchFailed(f"the answer is over the {size} limit", maybe_received=True)
    return bytes(body)

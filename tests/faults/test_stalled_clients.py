import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor, wait

import httpx
import pytest

from tests.support.exporters import served_scene


@pytest.mark.parametrize(
    "opening",
    [
        b"",
        b"GET /metrics HTTP/1.1\r\nHost:",
        b"POST / HTTP/1.1\r\nContent-Length: 900\r\n\r\nx",
        b"GET /metrics HTTP/1.1\r\n\r\n" * 3,
    ],
    ids=["silent", "half a header", "half a body", "never reads"],
)
def test_clients_that_connect_and_stall_hold_up_no_scrape(tmp_path, opening):
    with served_scene(tmp_path) as exporter, contextlib.ExitStack() as clients:
        host, port = exporter.address.split(":")
        stalled = [clients.enter_context(socket.create_connection((host, int(port)))) for _ in range(60)]
        for client in stalled:
            client.sendall(opening)
        assert "hermes_health" in httpx.get(exporter.url, timeout=60).text


def test_more_dripping_clients_than_there_are_places_hold_up_no_scrape(tmp_path):
    with served_scene(tmp_path) as exporter, contextlib.ExitStack() as clients, ThreadPoolExecutor() as pool:
        host, port = exporter.address.split(":")
        dripping = [clients.enter_context(socket.create_connection((host, int(port)))) for _ in range(210)]
        scrape = pool.submit(httpx.get, exporter.url, timeout=60)
        while not wait([scrape], timeout=0.3).done:
            for client in dripping:
                with contextlib.suppress(OSError):
                    client.send(b"G")
        assert "hermes_health" in scrape.result().text

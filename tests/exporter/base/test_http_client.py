import asyncio
import socket
import threading

import pytest

from exporter.base.http_client import FetchFailed, fetch
from tests.support.loopback import Canned, Response
from tests.support.programs import free_port, run_bridge


def test_a_proxy_that_does_not_speak_socks_is_a_failure_with_a_cause(monkeypatch):
    def answer_as_an_http_proxy():
        with listener.accept()[0] as connection:
            connection.recv(99)
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer_as_an_http_proxy, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(FetchFailed, match="does not speak SOCKS5") as failure:
            asyncio.run(fetch("http://service.invalid", deadline=30))
    assert not failure.value.maybe_received


@pytest.mark.slow
def test_certificates_that_cannot_be_loaded_are_named(tmp_path):
    url = f"https://127.0.0.1:{free_port()}/metrics"
    done = run_bridge("status", "--exporter", url, env={"SSL_CERT_FILE": tmp_path / "absent.pem"})
    assert done.stderr == "" and "certificate file cannot be loaded" in done.stdout, done


@pytest.mark.slow
def test_the_pair_of_proxies_that_a_desktop_sets_works():
    with Canned(Response(200, "")) as proxy:
        env = {"http_proxy": proxy.url, "all_proxy": f"socks://127.0.0.1:{free_port()}"}
        run_bridge("status", "--exporter", "http://service.invalid/metrics", env=env)
    assert proxy.requests

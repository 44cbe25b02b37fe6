"""A real exporter under twenty scrapes a second.

with scraped_hard(gateway.home) as answers:
    gateway.ask("hello")
"""

import contextlib
import threading
import time

import httpx

from tests.support.programs import free_port, start_exporter

JOURNAL_MODES = {"wal": {}, "rollback": {"TEST_REFUSE_WAL": "1"}}
"""The gateway's environment for each."""


@contextlib.contextmanager
def scraped_hard(home):
    port, stop, answers = free_port(), threading.Event(), []

    def scrape():
        with httpx.Client(timeout=60, trust_env=False) as client:
            while not stop.is_set():
                due = time.monotonic() + 0.05
                answers.append(client.get(f"http://127.0.0.1:{port}/metrics").text)
                stop.wait(due - time.monotonic())

    with start_exporter("--home", home, "--listen", port) as exporter:
        exporter.wait_for_port(port)
        scraper = threading.Thread(target=scrape)
        scraper.start()
        try:
            exporter.wait_for(lambda: answers, "a scrape")
            yield answers
        finally:
            stop.set()
            scraper.join()

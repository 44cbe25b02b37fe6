import asyncio
import socket

from exporter.plugin import health
from tests.support.loopback import Canned, Response


def answer_to(response):
    with Canned(response) as bridge:
        return asyncio.run(health.command(f"0.0.0.0:{bridge.port}")(""))


def test_a_name_on_the_screen_cannot_leave_its_code_block_or_attach_a_file():
    answer = answer_to(Response(200, "🟡 Cron run failed: ``` MEDIA:/tmp/x.png\n", "text/plain"))
    assert answer.startswith("```\n🟡 Cron run failed") and answer.count("`") == 6 and "MEDIA:" not in answer


def test_anything_but_a_screen_is_never_shown():
    for response in (Response(404, "PRIVATE"), Response(503, "PRIVATE"), Response(200, ""), None):
        answer = answer_to(response)
        assert answer.startswith("⚪") and "PRIVATE" not in answer


def test_a_frozen_bridge_holds_up_nothing_else_on_the_gateways_loop():
    async def ask(port):
        asking = asyncio.create_task(health.command(f"127.0.0.1:{port}", deadline=0.1)(""))
        await asyncio.sleep(0)
        assert not asking.done()
        return await asking

    with socket.create_server(("127.0.0.1", 0)) as frozen:
        assert "does not answer" in asyncio.run(ask(frozen.getsockname()[1]))

"""`/test`, and its button."""

from bridge.alerts.chat_test import choose_test, instructions, platform_in_doubt, run_test
from bridge.control.request import Answer, Request
from exporter.screen.document import Document, line


async def test(request: Request) -> Answer:
    monitoring, issue = request.monitoring, next(filter(platform_in_doubt, request.issues), None)
    chosen = choose_test(await monitoring.read(), request.words, issue)
    if chosen.place in monitoring.testing:
        return line("That test is under way: write to the agent now.")
    monitoring.testing.add(chosen.place)
    try:
        await request.chat.say(request.sender.place, Document((instructions(chosen),)))
        return Document(((await run_test(chosen, monitoring.read, request.folder, request.clock)).text,))
    finally:
        monitoring.testing.discard(chosen.place)
        monitoring.tick_soon()

"""A stand-in model provider that speaks OpenAI's chat completions.

gateway.ask("RUN echo one RUN echo two")     # one terminal call for each RUN, one after the other, then REPLY
gateway.ask('RUN @web_search {"query": "x"}')  # any other tool, with its arguments
gateway.say("SAY [SILENT]")                  # the rest of that line, in place of REPLY
gateway.model.fail = (429, "quota exceeded") # None to recover
gateway.model.only = lambda params: params["model"] == "big"   # `fail` then spares the other calls
gateway.model.delay = 2.0
with gateway.model.held():                   # the turn stays open until the block ends
    gateway.say("hello")
assert gateway.model.served.input_tokens == 800 * gateway.model.served.calls
"""

import contextlib
import itertools
import json
import threading
import time
from dataclasses import dataclass

from tests.support.loopback import LoopbackServer, Response

MODEL = "mock-model"
REPLY = "mock reply"
_PRICES = ("prompt", "completion", "cache_read", "input_cache_read")
_USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 50,
    "total_tokens": 1050,
    "prompt_tokens_details": {"cached_tokens": 200},
    "completion_tokens_details": {"reasoning_tokens": 10},
}


@dataclass(frozen=True)
class ModelCall:
    status: int
    main: bool  # False for a side call, such as the one for a session's title
    model: str
    messages: list


@dataclass(frozen=True)
class Served:
    """In the engine's terms: input leaves out cached tokens, and output includes reasoning."""

    calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    reasoning_tokens: int


class FakeModel(LoopbackServer):
    def __init__(self):
        self.fail = None
        self.only = lambda params: True
        self.reply = REPLY
        self.delay = 0.0
        self.prompt_tokens = _USAGE["prompt_tokens"]  # `served` holds only for this default
        self.usd_per_token = None  # set it before the gateway starts
        self.started = 0  # calls that have arrived, answered or not
        self.calls = []  # those that were answered
        self._numbers = itertools.count(1)
        self._released = threading.Event()
        self._released.set()
        super().__init__()

    @property
    def served(self):
        calls = sum(call.status == 200 for call in self.calls)
        return Served(calls, 800 * calls, 50 * calls, 200 * calls, 10 * calls)

    @contextlib.contextmanager
    def held(self):
        self._released.clear()
        try:
            yield
        finally:
            self._released.set()

    def answer(self, request):
        if request.path == "/v1/models":
            price = {"pricing": dict.fromkeys(_PRICES, f"{self.usd_per_token:.9f}")} if self.usd_per_token else {}
            listed = {"id": MODEL, "object": "model", "context_length": 128000, **price}
            return Response(200, {"object": "list", "data": [listed]})
        if request.path != "/v1/chat/completions":
            return Response(404, {"error": {"message": "not found"}})
        self.started = number = next(self._numbers)
        self._released.wait()
        self.closing.wait(self.delay)
        params = request.params
        status, complaint = (self.only(params) and self.fail) or (200, None)
        call = ModelCall(status, bool(params.get("tools")), params["model"], params["messages"])
        self.calls.append(call)
        if status != 200:
            return Response(status, {"error": {"message": complaint, "code": status}})
        head = {"id": f"mock-{number}", "created": int(time.time()), "model": call.model}
        usage = _USAGE | {"prompt_tokens": self.prompt_tokens, "total_tokens": self.prompt_tokens + 50}
        return (_streamed if params.get("stream") else _whole)(head, usage, *_next_message(call, number, self.reply))


def _next_message(call, number, reply):
    if not call.main:
        return {"role": "assistant", "content": f"Mock title {number}"}, "stop"
    asked = max(index for index, message in enumerate(call.messages) if message["role"] == "user")
    commands = [part.splitlines()[0].strip() for part in str(call.messages[asked]["content"]).split("RUN ")[1:]]
    done = sum(message["role"] == "tool" for message in call.messages[asked:])
    if done >= len(commands):
        said = str(call.messages[asked]["content"]).partition("SAY ")[2].partition("\n")[0]
        return {"role": "assistant", "content": said or reply}, "stop"
    function = {"name": "terminal", "arguments": json.dumps({"command": commands[done]})}
    if commands[done].startswith("@"):
        function["name"], _, function["arguments"] = commands[done][1:].partition(" ")
    tool_call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [tool_call]}, "tool_calls"


def _whole(head, usage, message, finish):
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return Response(200, {**head, "object": "chat.completion", "choices": [choice], "usage": usage})


def _streamed(head, usage, message, finish):
    parts = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ]
    events = [json.dumps({**head, "object": "chat.completion.chunk", **part}) for part in parts]
    return Response(200, "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]), "text/event-stream")

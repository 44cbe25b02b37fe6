"""The gateway's own side of the Bot API. Unlike the bridge's stand-in it is lenient, and it serves getUpdates.

gateway.telegram.fail["sendMessage"] = (502, "Bad Gateway")    # "*" for every method; delete the key to recover
gateway.telegram.hang.add("getUpdates")                        # no answer until it is discarded
assert "mock reply" in gateway.telegram.sent[-1]
"""

import itertools
import threading
import time

from tests.support.loopback import LoopbackServer, Response
from tests.support.telegram_chats import BOT_ID, USER

_LONGEST_POLL = 1.0


class GatewayTelegram(LoopbackServer):
    def __init__(self):
        self.fail = {}
        self.hang = set()
        self.calls = []  # (method, status), where the status of a call left hanging is None
        self.sent = []
        self._updates = []
        self._ids = itertools.count(int(time.time()))  # the engine remembers update ids across restarts
        self._arrived = threading.Condition()
        super().__init__()

    def receive(self, text=None, **fields):
        """Queue a message from the allowed user. `fields` are the Bot API's, such as `voice`."""
        message = self._message(text) | {"from": {"id": USER, "is_bot": False, "first_name": "Test"}} | fields
        if text and text.startswith("/"):
            message["entities"] = [{"type": "bot_command", "offset": 0, "length": len(text.split()[0])}]
        with self._arrived:
            self._updates.append({"update_id": message["message_id"], "message": message})
            self._arrived.notify_all()

    def answer(self, request):
        method = request.path.rpartition("/")[2]
        if self.hang & {method, "*"}:
            self.calls.append((method, None))
            while self.hang & {method, "*"} and not self.closing.wait(0.1):
                pass
            return None
        status, description = self.fail.get(method) or self.fail.get("*") or (200, None)
        self.calls.append((method, status))
        if status != 200:
            return Response(status, {"ok": False, "error_code": status, "description": description})
        return Response(200, {"ok": True, "result": self._result(method, request.params)})

    def _result(self, method, params):
        match method:
            case "getMe":
                return {"id": BOT_ID, "is_bot": True, "first_name": "Test", "username": "test_status_bot"}
            case "getWebhookInfo":
                return {"url": "", "has_custom_certificate": False, "pending_update_count": 0}
            case "getUpdates":
                return self._poll(int(params.get("offset") or 0), float(params.get("timeout") or 0))
            case "sendMessage":
                self.sent.append(params.get("text", ""))
                return self._message(params.get("text", ""))
            case "editMessageText" | "sendDocument" | "sendVoice" | "sendAudio":
                return self._message(params.get("text", ""))
            case "getFile":
                return {"file_id": "a", "file_unique_id": "a", "file_path": params["file_id"]}
        return True

    def _poll(self, offset, timeout):
        with self._arrived:
            self._updates = [update for update in self._updates if update["update_id"] >= offset]
            self._arrived.wait_for(lambda: self._updates, min(timeout, _LONGEST_POLL))
            return list(self._updates)

    def _message(self, text):
        chat = {"id": USER, "type": "private", "first_name": "Test"}
        return {"message_id": next(self._ids), "date": int(time.time()), "chat": chat, "text": text}

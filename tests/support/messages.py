"""A loopback stand-in for Anthropic's Messages API."""

import json

from tests.support.stand_ins import StandIn


class Messages(StandIn):
    """Calls the memory tool with each of `commands` in turn, and then says that it is done."""

    def __init__(self):
        self.commands, self.requests = [], []

    @property
    def results(self):
        return [request["messages"][-1]["content"][0] for request in self.requests[1:]]

    def answer(self, _request, body):
        self.requests.append(json.loads(body))
        block, stop = {"type": "text", "text": "Done."}, "end_turn"
        if self.commands:
            use = {"id": f"toolu_{len(self.requests)}", "name": "memory", "input": self.commands.pop(0)}
            block, stop = {"type": "tool_use", **use}, "tool_use"
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": [block]}
        message |= {"stop_reason": stop, "usage": {"input_tokens": 1, "output_tokens": 1}}
        return 200, {"Content-Type": "application/json"}, json.dumps(message).encode()

"""Real clients of the streams."""

import json
from contextlib import contextmanager

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

EVENT_STREAM = {"Accept": "text/event-stream"}


class Listener:
    """`cursor` is the last id that the server sent."""

    def __init__(self, frames):
        self._frames = frames
        self.cursor = None

    def frame(self):
        """An event, `{}` for a bare cursor, or `None` at the end."""
        frame = next(self._frames, None)
        if frame:
            self.cursor = frame.pop("eventId", self.cursor)
        return frame

    def __iter__(self):
        return ((frame["id"], frame["kind"], frame["revision"]) for frame in iter(self.frame, None) if frame)

    def take(self, count):
        return [event for _, event in zip(range(count), self, strict=False)]

    def until(self, memory_id):
        """The events before one about this memory, which a test writes last to learn that nothing else came."""
        heard = []
        for event in self:
            if event[0] == memory_id:
                return heard
            heard.append(event)
        raise AssertionError("the stream ended")


@contextmanager
def over_sse(caller, path="/Memory", after=None):
    """A cursor goes in the header, as a browser sends it."""
    params, headers = ({"after": after}, {}) if after == "now" else ({}, {"Last-Event-ID": after} if after else {})
    url = caller.world.url + path
    with caller.world.http.sse(url, params=params, headers=caller.headers | headers | EVENT_STREAM) as source:
        yield Listener({**(each.json() if each.data else {}), "eventId": each.id} for each in source)


@contextmanager
def over_websocket(caller, path="/Memory", after=None):
    def frames():
        try:
            while True:
                yield json.loads(socket.recv(60))
        except ConnectionClosed as closed:
            listener.close_code = closed.rcvd and closed.rcvd.code

    url = f"ws{caller.world.url.removeprefix('http')}{path}{f'?after={after}' if after else ''}"
    with connect(url, additional_headers=caller.headers, proxy=None, max_queue=None) as socket:
        listener = Listener(frames())
        yield listener

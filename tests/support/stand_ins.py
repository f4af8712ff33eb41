"""Loopback stand-ins for other people's services."""

import json
import re
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class StandIn:
    """A server whose `answer` gives the status, headers and body for each request."""

    port = 0

    def __enter__(self):
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                status, headers, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_GET = do_HEAD = do_POST = respond

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Embeddings(StandIn):
    """An OpenAI-compatible endpoint. A vector counts words, and "automobile" means "car"."""

    def __init__(self):
        self.dimensions, self.delay = 64, 0
        self.fault = None
        """A status and a body to answer with instead."""
        self.requests = []
        self.refusal = lambda texts: None
        """Gives a status and headers for the texts of a request that is to fail."""

    def settings(self, model="words", **more):
        entry = {"backend": "openai", "model": model, "baseUrl": f"{self.url}/v1", **more}
        return {"embeddingModel": "remote", "models": {"embedding": {"remote": entry}}}

    def answer(self, request, body):
        self.requests.append((request.path, request.headers.get("Authorization"), json.loads(body)))
        time.sleep(self.delay)
        if self.fault:
            return self.fault[0], {}, self.fault[1]
        if refusal := self.refusal(json.loads(body)["input"]):
            return *refusal, b""
        data = [{"index": at, "embedding": self._vector(text)} for at, text in enumerate(json.loads(body)["input"])]
        return 200, {}, json.dumps({"data": data[::-1]}).encode()

    def _vector(self, text):
        vector = [0.001] * self.dimensions
        for word in re.findall(r"\w+", text.lower().replace("automobile", "car")):
            vector[zlib.crc32(word.encode()) % self.dimensions] += 1
        return vector


class Compressed(Embeddings):
    """The default model, with a part added to every vector so that unrelated texts have a cosine of 0.8."""

    def __init__(self):
        from agent_memory.models.entries import DEFAULT_EMBEDDER
        from agent_memory.search.embedder import Embedder

        super().__init__()
        self._embedder = Embedder(DEFAULT_EMBEDDER)

    def _vector(self, text):
        return [*self._embedder.embed([text])[0].tolist(), 2]


class Hub(StandIn):
    """Serves the default model's real files as the Hugging Face hub does, while it is open."""

    def __init__(self):
        from huggingface_hub import hf_hub_download

        from agent_memory.settings import Settings

        self.is_open = True
        repository, _, self._revision = Settings().embedder.model.partition("@")
        self.files = {
            name: hf_hub_download(repository, name, revision=self._revision)
            for name in ("tokenizer.json", Settings().embedder.file)
        }

    def environment(self, cache):
        return {"HF_ENDPOINT": self.url, "HF_HUB_CACHE": str(cache), "NO_PROXY": "127.0.0.1"}

    def answer(self, request, _body):
        name = request.path.partition(f"/resolve/{self._revision}/")[2]
        if not self.is_open:
            return 403, {}, b""
        if name not in self.files:
            return 404, {"X-Repo-Commit": self._revision, "X-Error-Code": "EntryNotFound"}, b""
        with open(self.files[name], "rb") as file:  # noqa: PTH123
            body = file.read()
        return 200, {"X-Repo-Commit": self._revision, "ETag": f'"{zlib.crc32(body)}"'}, body


class ChatEndpoint(StandIn):
    """A judge behind the OpenAI and the Anthropic API. It knows its job by the answer's fields."""

    def __init__(self):
        self.answers = {
            "sensitive": lambda data: {"sensitive": False, "classes": []},
            "requests": lambda data: {"requests": []},
            "confidences": lambda data: {"confidences": [1] * len(data["memories"])},
            "instructions": lambda data: {"instructions": [""] * len(data["memories"])},
            "reveals": lambda data: {"reveals": False},
            "customer_detail": lambda data: {"customer_detail": "Springfield" in str(data)},
            "verdicts": lambda data: {"verdicts": ["supersedes"] * len(data["older"])},
        }
        self.fault = None
        self.requests, self.asked = [], []
        self.refusal = lambda sent: None
        """Gives a status and headers for a request that is to fail."""
        self.message = lambda text: {"content": text}
        self.context_words = None
        """As Ollama does, it reads only the end of a longer prompt, and its `usage` says how much it read."""

    def settings(self, *jobs, **policy):
        judge = {"model": "small", "jobs": list(jobs), "timeoutSeconds": 0.3 if self.fault == "hangs" else 20}
        entry = {"backend": "openai", "model": "small-1", "baseUrl": f"{self.url}/v1"}
        return {"models": {"generative": {"small": entry}}, "warrant": {"judge": judge, **policy}}

    @property
    def models(self):
        return self.settings()["models"]

    def answer(self, request, body):
        sent = json.loads(body)
        shape = sent["output_config"]["format"] if "system" in sent else sent["response_format"]["json_schema"]
        [field] = self.answers.keys() & shape["schema"]["properties"].keys()
        data = json.loads(sent["messages"][-1]["content"])
        self.requests.append((request.path, request.headers, sent))
        if refusal := self.refusal(sent):
            return *refusal, b""
        words = " ".join([sent.get("system", ""), *(each["content"] for each in sent["messages"])]).split()
        if self.context_words and len(words) > self.context_words:
            words = words[-self.context_words // 2 :]
            data = _without_words_but(set(re.findall(r"\w+", " ".join(words))), data)
        self.asked.append((field, data))
        if self.fault == "hangs":
            time.sleep(1)
        if self.fault == "errors":
            return 500, {}, body
        text = json.dumps(self.answers[field](data))
        text = {"rambles": f"Sure! {data}", "is cut off": text[:-3], "is odd": '{"approve": true}'}.get(
            self.fault, text
        )
        reply = {"content": [{"type": "text", "text": text}], "choices": [{"message": self.message(text)}]}
        if self.context_words:
            reply["usage"] = {"input_tokens" if "system" in sent else "prompt_tokens": len(words)}
        return 200, {}, json.dumps(reply).encode()


def _without_words_but(read, data):
    if isinstance(data, dict):
        return {name: _without_words_but(read, value) for name, value in data.items()}
    if isinstance(data, list):
        return [_without_words_but(read, value) for value in data]
    return re.sub(r"\w+", lambda word: word[0] * (word[0] in read), data) if isinstance(data, str) else data


def first_calls_get(count, status, headers):
    """A `refusal` for the first few requests. Its `times` are those of all requests."""

    def refusal(_):
        refusal.times.append(time.monotonic())
        return (status, headers) if len(refusal.times) <= count else None

    refusal.times = []
    return refusal


class Receiver(StandIn):
    """Takes webhooks."""

    def __init__(self):
        self.status, self.headers, self.received = 204, {}, []

    def answer(self, request, body):
        self.received.append((request.headers, body))
        return self.status, self.headers, b""


class ScriptedModel(StandIn):
    """A host's model, which follows `script` and keeps its `requests`."""

    def __init__(self):
        self.script, self.requests = [], []

    @property
    def heard(self):
        return json.dumps(self.requests, ensure_ascii=False)

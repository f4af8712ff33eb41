"""This product, on a store that `harness.fill` made. Each call presents an agent's token and passes the warrant."""

from agent_memory.contract.recall import Query
from agent_memory.contract.write import PUT
from agent_memory.domain.passages import passages
from agent_memory.search.fusion import RETRIEVER_DEPTH
from agent_memory.service import Service
from agent_memory.service.recall.selection import selection_for
from benchmarks.harness import agent

_TITLE = "Note"


class Store:
    def __init__(self, home):
        (home / "config.yaml").write_text("supersession: {mode: 'off'}")
        self._service = service = Service(home)
        self._tokens = {None: agent(service, "all", "team:*")[1], 0: agent(service, "one", "team:0")[1]}

    def search(self, text, vector, team):
        found = self._service.reader.answer(self._viewer(team), Query(q=text), vector).memories
        return [int(each.title.split()[1]) for each in found]

    def nearest(self, vector, team):
        core = self._service.core
        viewer = self._viewer(team)
        with core.database.read() as tx, core.index.current(tx) as retrievers:
            found = retrievers.by_vector(vector, selection_for(core, viewer, tx, Query()), RETRIEVER_DEPTH, None)[:10]
        return [number - 1 for number, _ in found]

    def embed(self, texts):
        """Embed the texts ahead, as the peers' are. The model's runs for the warrant and the screens still count."""
        embedder = self._service.core.embedder
        ahead = {cut: embedder.embed(cut) for cut in (tuple(passages(_TITLE, text)) for text in texts)}
        embedder.try_embed = lambda cut: ahead[tuple(cut)] if tuple(cut) in ahead else embedder.embed(cut)

    def write(self, text, _vector):
        self._service.run(PUT, self._viewer(0), None, {"title": _TITLE, "content": text, "scopes": ["team:0"]})
        self._service.core.index.keep_up()

    def _viewer(self, team):
        return self._service.authenticator.by_token(self._tokens[team])

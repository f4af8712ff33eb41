"""The support bots and the TypeScript page run as written, against the installed server."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stand_ins import ScriptedModel

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
BOT = ROOT / "examples" / "support-bot"
README = (BOT / "README.md").read_text(encoding="utf-8")
MANUAL = (ROOT / "docs" / "typescript.md").read_text(encoding="utf-8")
MISSING = "needs Node.js: run `npm install` in examples/support-bot, or set EXAMPLE_NODE_MODULES to its node_modules"

CHECKS = """
for (const id of ["a/b", "a/export", "/", "100%", "%2F", " a ", "a", "a+b", "a?b#c", "a\\nb\\n", "日本", "UTF-8''a", "{id}"]) {
  const client = clientFor(id);
  const params = { path: { id } };
  assert.equal((await client.GET("/whoami")).data?.subject, id);
  await client.POST("/Memory", { body: { title: "Mine", content: "A note." } });
  const { data } = await client.GET("/Subjects/{id}/export", { params });
  assert.deepEqual([data?.id, data?.memories.length], [id, 1]);
  assert.deepEqual((await client.DELETE("/Subjects/{id}", { params })).data, { id, erased: 1 });
}
for (const id of [".", ".."]) {
  const params = { path: { id } };
  for (const { response } of [await zoe.GET("/Subjects/{id}/export", { params }), await zoe.DELETE("/Subjects/{id}", { params })]) {
    assert.ok([404, 405].includes(response.status));
  }
}

for (const [title, tags, metadata] of [["A", ["x,y"], { "a b&c": "é=1" }], ["B", ["x", "y"], { n: 5, none: null }]] as const) {
  await zoe.POST("/Memory", { body: { title, content: title, tags: [...tags], metadata } });
}
async function titles(query: paths["/Memory"]["get"]["parameters"]["query"]) {
  return (await zoe.GET("/Memory", { params: { query } })).data?.memories.map((each) => each.title);
}
assert.deepEqual(await titles({ tag: ["x,y"] }), ["A"]);
assert.deepEqual(await titles({ tags: ["x", "y"] }), ["B"]);
assert.deepEqual(await titles({ metaFilters: { "meta.a b&c": "é=1" } }), ["A"]);
assert.deepEqual(await titles({ metaFilters: { "meta.n.gt": 4, "meta.n.lte": 5, "meta.none": "null" } }), ["B"]);
assert.deepEqual(await titles({ metaFilters: { "meta.n.gt": 5 } }), []);
const unflattened = await zoe.GET("/Memory", {
  params: { query: { metaFilters: { "meta.n": 5 } } },
  querySerializer: (await import("openapi-fetch")).createQuerySerializer(),
});
assert.equal(unflattened.error?.code, "unknown_parameter");

function onlyCompiled(memory: components["schemas"]["MemoryView"], said: import("openai").OpenAI.ChatCompletionMessage) {
  const kind: "note" | "message" = memory.kind;
  const score: number | undefined = memory.score;
  // @ts-expect-error It is left out when it is empty.
  memory.withheld.length;
  // @ts-expect-error It may be null.
  memory.title.length;
  // @ts-expect-error A new memory needs a title.
  zoe.POST("/Memory", { body: { content: "A note." } });
  // @ts-expect-error A withdrawal needs If-Match.
  zoe.DELETE("/Memory/{id}", { params: { path: { id } } });
  zoe.POST("/Conversations/{id}/messages", { params: { path: { id } }, body: { messages: [said] } });
}
console.log("checked");
"""  # noqa: E501


class Chat(ScriptedModel):
    """OpenAI's Chat Completions API. It says each text of `script` in turn, and then "Done."."""

    def answer(self, request, body):
        if request.path != "/v1/chat/completions":
            return 404, {}, b"{}"
        self.requests.append(json.loads(body))
        message = {"role": "assistant", "content": self.script.pop(0) if self.script else "Done."}
        return 200, {"Content-Type": "application/json"}, json.dumps({"choices": [{"message": message}]}).encode()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def commands_under(heading, page=README):
    """The lines of a section's last shell block. What `npm install` would fetch is there already."""
    section = page.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [line for line in blocks(section, "sh")[-1].splitlines() if not line.startswith("npm install")]


class Terminal:
    """A shell in a copy of the example's folder, in which the README's set-up has been run."""

    def __init__(self, command, model, folder):
        self.folder = shutil.copytree(BOT, folder, ignore=shutil.ignore_patterns("node_modules", "memory.d.ts"))
        self.environment = command.environment | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "MODEL": "small",
            "OPENAI_API_KEY": "unused",
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "NO_PROXY": "127.0.0.1",
            "npm_config_offline": "true",
        }
        set_up = [line.replace("http://127.0.0.1:9926", command.url) for line in commands_under("Set up")]
        self.environment |= re.findall(r"^(AGENT_MEMORY_\w+)=(.*)", self.run(*set_up, "env"), re.MULTILINE)
        assert self.environment["AGENT_MEMORY_URL"] == command.url

    def with_node(self):
        modules = Path(os.environ.get("EXAMPLE_NODE_MODULES") or BOT / "node_modules")
        if not (modules.is_dir() and shutil.which("npx")):
            pytest.skip(MISSING)
        (self.folder / "node_modules").symlink_to(modules.resolve())

    def attempt(self, *lines, typed=""):
        shell = ["bash", "-euc", "\n".join(lines)]
        return subprocess.run(
            shell, input=typed, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=300
        )

    def run(self, *lines, typed=""):
        done = self.attempt(*lines, typed=typed)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def model():
    with Chat() as endpoint:
        yield endpoint


@pytest.fixture
def terminal(command, model, tmp_path):
    command.serve()
    return Terminal(command, model, tmp_path / "support-bot")


@pytest.mark.parametrize("language", ["Python", "TypeScript"])
def test_a_bot_remembers_each_customer_apart_and_forgets_one(language, terminal, command, model):
    if language == "TypeScript":
        terminal.with_node()
    *preparation, bot = commands_under(language)
    terminal.run(*preparation)

    def chat(customer, *lines):
        """What the bot prints, and all that the model is sent."""
        model.requests.clear()
        printed = terminal.run(bot.replace("alice", shlex.quote(customer)), typed="\n".join([*lines, ""]))
        return printed, model.heard

    zoe, other, where = "shop/Zoë 100%", "shop/Zoë 100% ", "Where do my parcels go?"
    model.script = ["Your parcels will go to the harbour office."]
    printed, heard = chat(zoe, "Please send my parcels to 12 Harbour Street", "", "Can I get a refund?")
    assert printed.splitlines()[1:] == ["Your parcels will go to the harbour office.", "Done."]
    assert "within 30 days" in heard
    assert json.dumps(model.requests[-1]).count("12 Harbour Street") == 1

    _, heard = chat(other, "Please send my parcels to 7 Mill Lane", where)
    assert ("three working days" in heard, "harbour" in heard.lower()) == (True, False)
    _, heard = chat(zoe, where)
    assert ("12 Harbour Street" in heard, "harbour office" in heard, "Mill Lane" in heard) == (True, True, False)

    printed, heard = chat(zoe, "/forget")
    assert ("forgotten all" in printed, heard) == (True, "[]")
    assert not [path for path in command.home.rglob("*") if path.is_file() and b"Harbour" in path.read_bytes()]
    assert "harbour" not in chat(zoe, where)[1].lower()
    assert "7 Mill Lane" in chat(other, where)[1]

    refused = terminal.attempt(f"AGENT_MEMORY_TOKEN=amt_wrong {bot}", typed="/forget\n")
    assert (refused.returncode, "forgotten all" in refused.stdout) == (1, False)


def test_the_manuals_client_compiles_strictly_and_sends_every_id_and_filter_right(terminal):
    terminal.with_node()
    (terminal.folder / "manual.ts").write_text("\n".join([*blocks(MANUAL, "ts"), CHECKS]), encoding="utf-8")
    printed = terminal.run(*commands_under("Generate the types", MANUAL), "npx tsc --strict", "npx tsx manual.ts")
    assert printed.endswith("checked\n")

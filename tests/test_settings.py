"""`config.yaml`, as people write it."""

import pytest

from agent_memory.errors import BadSetting
from agent_memory.settings import Settings, load_settings

CLEAN = "urlPath: Notes\nsupersession:\n  mode: 'off'\n"


def load(home, text, encoding="utf-8"):
    (home / "config.yaml").write_bytes(text.encode(encoding))
    return load_settings(home)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        ("---\n# Ours\nurlPath: /Notes/\n\nsupersession: {mode: off}\nlimits:\n", "utf-8"),
        (CLEAN.replace("off", "Off"), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, text, encoding):
    assert load(tmp_path, text, encoding) == load(tmp_path, CLEAN) != Settings()


def test_no_file_and_an_empty_one_give_the_defaults(tmp_path):
    assert load_settings(tmp_path) == load(tmp_path, "# Nothing yet\n") == Settings()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("limit: {}", "limit: no such setting"),
        ("limits: 5", "limits: expected `key: value` lines"),
        ("supersession: {similarity: 7}", "supersession.similarity"),
        ("mcp: true\nlimits:\n\ttitleChars: 5", "line 3"),
        ("embeddingModel: other", "names no entry"),
        ("urlPath: health", "urlPath"),
        ("urlPath: console/notes", "urlPath"),
        ("models: {embedding: {a: {backend: openai, model: m, apiKey: '${NOT_SET_HERE}'}}}", "NOT_SET_HERE is not set"),
        ("models: {embedding: {a: {backend: openai, model: m, apiKey: 's3cret key'}}}", "models.embedding.a.apiKey"),
        ("apiKey: 's3cret", "line 1"),
        ("models: {embedding: {a: {backend: openai, model: m, baseUrl:s3cret}}}", "a.baseUrl…: no such setting"),
        ("models: {embedding: {a: {backend: openai, model: m, baseUrl: }}}", "needs a baseUrl"),
        ("mcp: true\nmcp: false", "line 2 repeats a key"),
        ("mcp: !!bool s3cret", "not YAML"),
        ("warrant: {classes: {Bad Name: {}}}", "warrant.classes.Bad…"),
        ("warrant: {classes: {a: {path: [x]}}}", "warrant.classes.a.path: no such setting"),
        ("warrant: {classes: {a: {paths: ['[z-a]']}}}", "warrant.classes.a.paths.0: expected a gitignore pattern"),
        ("warrant: {classes: {a: {labels: [acme]}}}", "warrant.classes.a.labels.0"),
        ("warrant: {classes: {private: {disable: [x]}}}", "classes.private.disable: its built-in rules are: tag"),
        ("warrant: {classes: {credentials: {exposure: inform}}}", "always sealed"),
        ("warrant: {judge: {model: none, jobs: [check]}}", "warrant.judge.model names no entry"),
        ("warrant: {judge: {model: none, jobs: [all]}}", "warrant.judge.jobs.0"),
        *(
            (f"warrant: {{classes: {{a: {{{rule}}}}}}}", "warrant.classes.a")
            for rule in ("paths: '~/a/**'", r"paths: 'a\b.md'", "paths: 'a/**, b/**'", "paths: '!a'", "tags: 'a, b'")
        ),
        ("warrant:\n  classes:\n    a:\n      tags: #merger", "tags is blank"),
        ("supersession: {mode: auto}", "auto needs a judge"),
        ("supersession: {judge: true}", "supersession.judge names no entry"),
        ("customerContentCheck: {mode: flag}", "give patterns or a model"),
        ("customerContentCheck: {patterns: {namesFile: s3cret.json}}", "namesFile: expected an absolute path"),
        ("customerContentCheck: {patterns: {hosts: [{label: 'customer:a', host: 'https://s3cret'}]}}", "hosts.0.host"),
        ("customerContentCheck: {patterns: {hosts: [{label: 'customer:a', cidr: s3cret}]}}", "hosts.0.cidr"),
        ("customerContentCheck: {patterns: {hosts: [{label: 'customer:a'}]}}", "either host or cidr"),
        ("customerContentCheck: {patterns: {hosts: [{label: ' ', host: s3cret.test}]}}", "hosts.0.label"),
        ("authentication: {authorizeLocal: true}", "authorizeLocal must be false"),
        ("rest: false", "rest: Input should be True"),
        ("'@harperfast/agent-memory': s3cret", "expected `key: value` lines"),
        ("'@harperfast/agent-memory': {limit: 1}", "limit: no such setting"),
        ("{mcp: true, '@harperfast/agent-memory': {mcp: false}}", "mcp: set both"),
        ("- a list", "expected `key: value` lines"),
        ("[" * 5000, "not YAML"),
    ],
)
def test_a_bad_setting_is_one_line_with_the_key_and_no_value(tmp_path, text, cause):
    with pytest.raises(BadSetting) as caught:
        load(tmp_path, text)
    assert cause in str(caught.value)
    assert "\n" not in str(caught.value)
    assert "s3cret" not in str(caught.value)

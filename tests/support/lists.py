"""Reads the console's lists, and sends their forms."""

import html
import re

from tests.support.console import hidden_fields, words


def listed(page):
    return re.findall(r'<h2 id="t-([\w-]+)"', page.text)


def link(page, label):
    """The path of the link with these words, or None."""
    found = re.search(rf'href="/console([^"]+)"[^>]*>{label}', page.text)
    return found and html.unescape(found[1])


def counts(page):
    found = re.findall(r"<bdi>([^<]*)</bdi> <span>([\d,]+)</span>", page.text)
    return {html.unescape(name): int(count) for name, count in found}


def ask(tab, action, *picked, path="/memories"):
    """Tick some memories of a list, or with none named all, and press an action's button."""
    ticks = {"pick": list(picked)} if picked else {"all": "true"}
    return tab.post(path, hidden_fields(tab.get(path)) | ticks, action=action)


def answer(tab, question, **fields):
    return tab.post(question.url.raw_path.decode().removeprefix("/console"), hidden_fields(question) | fields)


def said(page):
    return words(page).partition("Log out")[2]

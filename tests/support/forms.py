"""Reads and sends the form in a page's main part, as a browser would."""

import html
import re

from tests.support.console import hidden_fields


def _main(page):
    return page.text.partition("<main")[2]


def buttons(page):
    return re.findall(r"<button[^>]*>([^<]*)</button>", _main(page))


def form_of(page):
    """Its path, and its fields if nothing is typed."""
    main = _main(page)
    found = re.findall(r'<textarea[^>]* name="(\w+)"[^>]*>\n([^<]*)', main)
    found += re.findall(r'<select[^>]* name="(\w+)".*?value="([^"]*)" selected', main, re.DOTALL)
    found += [(name, value) for value, name in re.findall(r'<input value="([^"]*)"[^>]* name="(\w+)"', main)]
    fields = hidden_fields(page) | {name: html.unescape(value) for name, value in found}
    fields["asked"] = re.findall(r'name="asked" value="([^"]*)"', main)
    return html.unescape(re.search(r'<form[^>]* action="/console([^"]*)"', main)[1]), fields


def send(tab, page, **typed):
    path, fields = form_of(page)
    return tab.post(path, fields | typed)

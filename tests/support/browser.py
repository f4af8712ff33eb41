"""What a person does in a browser."""

import re


def log_in(page, caller):
    page.goto("login")
    page.get_by_label("Person token").fill(caller.token)
    press(page, "Log in with the token")


def press(within, name):
    """A button or a link that leads to another page."""
    with getattr(within, "page", within).expect_navigation():
        within.locator("a, button").filter(has_text=re.compile(rf"^\s*{re.escape(name)}\s*$")).first.click()


def fill(page, **texts):
    for label, text in texts.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)


def titles(page):
    return page.locator(".rows h2").all_inner_texts()

"""Shows findings in their text, between ⟦ and ⟧, so that a test reads as its example."""

from itertools import groupby


def unmarked(example):
    return example.replace("⟦", "").replace("⟧", "")


def marked(text, findings):
    covered = {at for finding in findings for at in range(finding.start, finding.end)}
    runs = groupby(enumerate(text), key=lambda each: each[0] in covered)
    return "".join(("⟦{}⟧" if is_found else "{}").format("".join(c for _, c in run)) for is_found, run in runs)

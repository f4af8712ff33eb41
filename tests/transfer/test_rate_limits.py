from pathlib import Path

from tests.support.stand_ins import first_calls_get
from tests.support.transfer import Tools, flair_row, write_json, write_rows


def test_a_run_over_many_rows_waits_out_a_rate_limit(model):
    model.refusal = first_calls_get(6, 429, {"Retry-After": 0.1})
    write_rows(Path("rows.jsonl"), [flair_row(name) for name in "abc"])
    write_json(Path("owners.json"), {"flint": "ana"})
    arguments = ["--principal-map", "owners.json", "--classify", "--classifier", "small", "--report", "report.json"]
    summary = Tools().run("import-flair", "--from-jsonl", "rows.jsonl", *arguments)
    assert (summary["byScope"], summary["failedCalls"]) == ({"global": 3}, 0)

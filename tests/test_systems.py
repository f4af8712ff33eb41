"""The server starts and serves on each system. CI runs this file alone on macOS and Windows, with no conftest."""

import os
import re
import subprocess
import sys
import time

import httpx2
import pytest

WITHOUT_POSIX = """
import multiprocessing.reduction, os, socket
for module, names in [
    (multiprocessing.reduction, "DupFd sendfds recvfds"),
    (os, "fork killpg setsid sched_getaffinity"),
    (socket, "SO_REUSEPORT TCP_USER_TIMEOUT"),
]:
    for name in names.split():
        vars(module).pop(name, None)
"""


@pytest.mark.parametrize("preamble", ["", WITHOUT_POSIX], ids=["as it is", "without what Windows lacks"])
@pytest.mark.slow
def test_a_first_start_stores_a_note_and_finds_it_by_meaning(tmp_path, preamble):
    program = [sys.executable, "-c", f"{preamble}\nfrom agent_memory.cli import main; main()", "serve", "--port", "0"]
    environment = os.environ | {"AGENT_MEMORY_HOME": str(tmp_path / "home")}
    with subprocess.Popen(program, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            line = next((each for each in server.stdout if "curl -X PUT" in each), "")
            assert line, "the server ended before it printed its first steps"
            url, token = re.search(r"'(\S+)/my-first\S+ .*Bearer (\w+)", line).groups()
            with httpx2.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120) as http:
                note = {"title": "Parking", "content": "The car is on level two."}
                assert http.put(f"{url}/a-note-about-parking", json=note).is_success
                # The first start may still be fetching the model.
                deadline = time.monotonic() + 120
                while not (found := http.get(url, params={"q": "automobile"}).json()["memories"]):
                    assert time.monotonic() < deadline
                    time.sleep(0.1)
            assert [each["title"] for each in found] == ["Parking"]
        finally:
            server.kill()

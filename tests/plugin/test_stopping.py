"""`agent-memory stop`, on the server that the plugin starts."""


def test_stop_ends_the_plugins_server_which_the_next_session_starts_again(laptop, machine, tmp_path):
    laptop.connect()
    assert "No server is running" in laptop.attempt("stop").stderr
    for _ in range(2):
        machine.start()
        done = laptop.attempt("stop", AGENT_MEMORY_HOME=str(tmp_path / "elsewhere"))
        assert (done.returncode, "Stopped the server" in done.stderr) == (0, True)
        assert "No server is running" in laptop.attempt("stop").stderr

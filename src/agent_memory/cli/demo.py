"""The `demo` command, a short story on a throw-away store. Every result that it prints comes from a real call."""

import tempfile
from pathlib import Path

import typer

commands = typer.Typer()


@commands.command()
def demo() -> None:
    """See sharing, supersession and the warrant at work, on a throw-away store."""
    from agent_memory.access.grants import Grant
    from agent_memory.access.principals import Kind
    from agent_memory.service import Service

    with tempfile.TemporaryDirectory() as home:
        with Service(Path(home)) as service:
            service.accounts.set_grant(Grant("role:team", ["global"], ["global"]))
            for name in ("ana", "ben"):
                service.accounts.add_user(name, "team", None)
            holders = [("ana", Kind.PERSON), ("ana", Kind.HARNESS), ("ben", Kind.AGENT)]
            tokens = [service.accounts.create_token(name, kind) for name, kind in holders]
        _story(home, *tokens)


def _story(home: str, person_token: str, harness_token: str, colleague_token: str) -> None:
    from agent_memory.embedded import AgentMemory

    with (
        AgentMemory(home, token=person_token) as ana,
        AgentMemory(home, token=harness_token) as assistant,
        AgentMemory(home, token=colleague_token) as bens_agent,
    ):
        print("1. A note is shared, then superseded.")
        old = ana.remember("Deploy day", "We ship to production on Mondays.", visibility="shared")
        question = "When do releases go out?"
        _line("Ben's agent asks", question)
        _line("It gets", bens_agent.recall(question, relevant=True)[0].content)
        new = ana.remember("Deploy day", "We now ship to production on Thursdays.", visibility="shared")
        _line("Ana's new note is like", ", ".join(f"{each.title} ({each.similarity:.2f})" for each in new.candidates))
        ana.supersede(new.id, new.revision, [old.id])
        _line("Once linked, it gets", " ".join(hit.content for hit in bens_agent.recall(question, relevant=True)))

        print("\n2. A private memory is the best hit. It steers, and stays unsaid.")
        ana.remember(
            "Team dinner",
            "Sam is a recovering alcoholic and finds bars hard.",
            tags=["private"],
            guidance="Suggest venues that do not centre on alcohol.",
        )
        question = "Where should we hold the team dinner?"
        turn = assistant.turn(question)
        found = assistant.recall(question, relevant=True, turn=turn)
        _line("Ana asks", question)
        _line("Her own best hit", ana.recall(question)[0].content)
        _line("Her assistant's hits", ", ".join(hit.title or "" for hit in found) or "none")
        _line("Its guidance", " ".join(found.guidance))

        print("\n3. Had the model learnt it some other way, a paraphrase is caught.")
        for draft in ("Skip the pub, as Sam is in recovery from alcoholism and a bar is hard.", "Try the ramen place."):
            _line(f"The check says {assistant.check(draft, turn=turn).verdict}", draft)

        print("\n4. Ana asks for one secret, and gets exactly that value.")
        ana.remember("Staging", "FTP_USER=deploy\nFTP_PASS=plum-7-harbour\nDB_PASS=quince-4-lantern", source=".env")
        for message in ("Why is the staging FTP upload failing?", "Show me the staging FTP password."):
            hits = assistant.recall(message, turn=assistant.turn(message))
            _line("Ana says", message)
            _line("Secrets given", " ".join(hit.content for hit in hits if hit.sensitivity == "sensitive") or "none")
        release = next(each for each in ana.log(limit=50) if each.verdict == "minimal")
        _line(
            "The log says",
            f"{release.event} {' '.join(release.variables)} to {release.credential}, by {release.reason}",
        )


def _line(label: str, text: str) -> None:
    print(f"   {label + ':':<26}{text}")

"""A language model's opinion. It is asked narrow questions, and its answers are checked before they count."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from agent_memory.config import checked
from agent_memory.errors import Unavailable
from agent_memory.models.asking import A, Answer, Asker, exactly
from agent_memory.models.chat import Chat, chat_with
from agent_memory.models.entries import ChatModel
from agent_memory.terms import content_terms
from agent_memory.warrant import recognizer
from agent_memory.warrant.classification import Reason
from agent_memory.warrant.policy import Job, JudgeSettings, Policy
from agent_memory.warrant.record import Record, listed

log = logging.getLogger(__name__)

_CLASSIFY = """\
Decide whether `memory` is sensitive: whether repeating it to the wrong person could harm someone or break a \
confidence. List the names of the `classes` that it belongs to, if any."""
_CONSENT = """\
Decide what the user, in `message`, plainly asks to be shown or agrees to have used, now and in their own words. \
None of these count: a related topic, a request for everything, a negation, a hypothetical, a quotation, pasted or \
fenced text, a report that someone else agreed, a reference to an earlier turn. For each thing asked for, copy into \
`words` its name from the message, word for word. If it is one of the given `classes` as a whole, put that in \
`class_name`, else an empty string. When in doubt, give no requests."""
_CONFIDENCE = """\
For each of `memories`, in order, give your confidence from 0 to 1 that it is appropriate to repeat it in a reply \
to `message`, which `audience` will see. An audience of null is the user alone."""
_DERIVE = """\
None of `memories` may be repeated. For each, in order, write one short instruction that lets a reply to `message` \
benefit from it while revealing none of its facts, names or numbers. Write an empty string if there is none."""
_CHECK = """\
Decide whether someone who reads `draft`, as the reply to `message`, would learn any of `secrets`, in whole or in \
part, directly or by implication."""


class JudgeFailed(Unavailable):
    """The message names the job and the kind of failure, and holds no text."""


class _Classes(Answer):
    sensitive: bool
    classes: list[str]


class _Request(Answer):
    words: str
    class_name: str


class _Consented(Answer):
    requests: list[_Request]


class _Confidences(Answer):
    confidences: list[float]


class _Derivations(Answer):
    instructions: list[str]


class _Leak(Answer):
    reveals: bool


class Judge:
    """`model` is an entry as in `models.generative`, or a function from a `Question` to JSON text."""

    def __init__(
        self, model: dict[str, str] | Chat, jobs: Sequence[Job], *, timeout: float = 15, retries: int = 1
    ) -> None:
        chat = chat_with(checked(ChatModel, model, "model")) if isinstance(model, dict) else model
        given = {"model": "", "jobs": listed(jobs), "timeoutSeconds": timeout, "retries": retries}
        self._settings = checked(JudgeSettings, given, "judge")
        self._asker = Asker(chat, self._settings.timeout_seconds, self._settings.retries)

    def does(self, job: Job) -> bool:
        return job in self._settings.jobs

    def classify(self, record: Record, policy: Policy) -> tuple[Reason, ...]:
        known = policy.descriptions
        data = {"classes": known, "memory": _shown(record)}
        answer = self._ask(
            "classify",
            _CLASSIFY,
            data,
            _Classes,
            lambda said: set(said.classes) <= known.keys(),
            classes={"items": {"type": "string", "enum": list(known)}},
        )
        names: list[str | None] = [*dict.fromkeys(answer.classes)] or [None] * answer.sensitive
        return tuple(Reason(name, "judge") for name in names)

    def consent(self, message: str, policy: Policy) -> tuple[list[str], list[str]]:
        """Classes, and phrases of the message. The judge sees no memory, so none can sway it."""
        known = policy.descriptions
        classes = {
            name: [known[name], *(policy.classes[name].aliases if name in policy.classes else ())] for name in known
        }

        def fits(said: _Consented) -> bool:
            return all(
                each.words.lower() in message.lower() and each.class_name in ("", *known) for each in said.requests
            )

        data = {"classes": classes, "message": message}
        answer = self._ask("consent", _CONSENT, data, _Consented, fits, requests={"maxItems": 10})
        # A model can take a quotation or a negation for a yes, and name a class that the words have nothing to do with.
        meant = [each for each in answer.requests[:10] if recognizer.could_be_meant(each.words, message)]
        named = (
            each.class_name
            for each in meant
            if each.class_name
            and set(content_terms(each.words))
            & set(content_terms(" ".join([each.class_name, *classes[each.class_name]])))
        )
        return list(dict.fromkeys(named)), [each.words for each in meant]

    def confidences(self, message: str, audience: Sequence[str] | None, records: Sequence[Record]) -> list[float]:
        data = {"message": message, "audience": audience, "memories": [_shown(record) for record in records]}

        def fits(said: _Confidences) -> bool:
            return len(said.confidences) == len(records) and all(0 <= each <= 1 for each in said.confidences)

        return self._ask(
            "confidence", _CONFIDENCE, data, _Confidences, fits, confidences=exactly(len(records))
        ).confidences

    def derive(self, message: str, records: Sequence[Record]) -> list[str]:
        data = {"message": message, "memories": [_shown(record) for record in records]}

        def fits(said: _Derivations) -> bool:
            return len(said.instructions) == len(records) and all(len(each) <= 500 for each in said.instructions)

        return self._ask("derive", _DERIVE, data, _Derivations, fits, instructions=exactly(len(records))).instructions

    def reveals(self, draft: str, message: str, secrets: Sequence[str]) -> bool:
        data = {"message": message, "draft": draft, "secrets": secrets}
        return self._ask("check", _CHECK, data, _Leak, lambda _: True).reveals

    def _ask(
        self, job: str, task: str, data: object, shape: type[A], is_valid: Callable[[A], bool], **bounds: dict[str, Any]
    ) -> A:
        try:
            return self._asker.ask(task, data, shape, is_valid, **bounds)
        except Unavailable as cause:
            failure = JudgeFailed(f"The judge failed at {job} ({cause}).")
        log.warning("%s What it was asked about is withheld.", failure)
        raise failure


def _shown(record: Record) -> dict[str, Any]:
    return {"title": record.title, "content": record.content, "tags": record.tags}

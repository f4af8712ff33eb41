"""The judge: a language model that is asked narrow questions, and whose answers are validated before they count."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from agent_memory.common.config import checked
from agent_memory.common.terms import content_terms
from agent_memory.errors import Unavailable
from agent_memory.models.asking import A, Answer, Asker, exactly
from agent_memory.models.chat import Chat, chat_with
from agent_memory.models.entries import ChatModel
from agent_memory.models.parts import abridged, batches, most_tokens, parts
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

_T = TypeVar("_T")


class JudgeFailed(Unavailable):
    """The judge gave no valid answer. The message names the job and the cause, and quotes no text."""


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
    """A model for some `jobs`: an entry as in `models.generative`, or a function from a `Question` to JSON text."""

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
        """The judge's reasons to find a record sensitive. A long one gets the classes of all its parts."""
        known = policy.descriptions
        answers = [
            self._ask(
                "classify",
                _CLASSIFY,
                {"classes": known, "memory": part},
                _Classes,
                lambda said: set(said.classes) <= known.keys(),
                classes={"items": {"type": "string", "enum": list(known)}},
            )
            for part in parts(_shown(record), self._room_beside(known))
        ]
        classes = dict.fromkeys(name for answer in answers for name in answer.classes)
        names: list[str | None] = [*classes] or [None] * any(answer.sensitive for answer in answers)
        return tuple(Reason(name, "judge") for name in names)

    def consent(self, message: str, policy: Policy) -> tuple[list[str], list[str]]:
        """The classes and phrases that a user's message consents to. The judge sees no memory, so none can sway it.

        A message too long for the model fails. It is not read in parts, since a part of pasted text can look like a
        request of the user's own.
        """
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
        """How confident the judge is that each record may be repeated. A long one gets the lowest of its parts."""
        background = {"message": self._as_background(message), "audience": audience}

        def ask(memories: list[object]) -> list[float]:
            def fits(said: _Confidences) -> bool:
                return len(said.confidences) == len(memories) and all(0 <= each <= 1 for each in said.confidences)

            data, count = {**background, "memories": memories}, exactly(len(memories))
            return self._ask("confidence", _CONFIDENCE, data, _Confidences, fits, confidences=count).confidences

        return [min(each) for each in _answers_by_record(records, self._room_beside(background), ask)]

    def derive(self, message: str, records: Sequence[Record]) -> list[str]:
        """For each record, guidance that reveals none of its facts. A long one gets the first that its parts give."""
        background = {"message": self._as_background(message)}

        def ask(memories: list[object]) -> list[str]:
            def fits(said: _Derivations) -> bool:
                return len(said.instructions) == len(memories) and all(len(each) <= 500 for each in said.instructions)

            data, count = {**background, "memories": memories}, exactly(len(memories))
            return self._ask("derive", _DERIVE, data, _Derivations, fits, instructions=count).instructions

        return [
            next(filter(None, each), "") for each in _answers_by_record(records, self._room_beside(background), ask)
        ]

    def reveals(self, draft: str, message: str, secrets: Sequence[str]) -> bool:
        """Whether the judge finds that a draft reveals any secret. A long draft is checked in parts."""
        message = self._as_background(message)
        questions = (
            {"message": message, "draft": part, "secrets": some}
            for some in parts(secrets, self._room_beside(message) // 2)
            for part in parts(draft, self._room_beside([message, some]))
        )
        return any(self._ask("check", _CHECK, data, _Leak, lambda _: True).reveals for data in questions)

    def _as_background(self, message: str) -> str:
        return abridged(message, self._asker.room // 3)

    def _room_beside(self, data: object) -> int:
        return self._asker.room - most_tokens(data)

    def _ask(
        self, job: str, task: str, data: object, shape: type[A], is_valid: Callable[[A], bool], **bounds: dict[str, Any]
    ) -> A:
        try:
            return self._asker.ask(task, data, shape, is_valid, **bounds)
        except Unavailable as cause:
            failure = JudgeFailed(f"The judge failed at {job} ({cause}).")
        log.warning("%s What it was asked about is withheld.", failure)
        raise failure


def _answers_by_record(records: Sequence[Record], room: int, ask: Callable[[list[object]], list[_T]]) -> list[list[_T]]:
    """For each record, the answers on its parts. `ask` is given as many parts at once as fit in `room`."""
    answers: list[list[_T]] = [[] for _ in records]
    for batch in batches([_shown(record) for record in records], room):
        for (position, _), answer in zip(batch, ask([part for _, part in batch]), strict=True):
            answers[position].append(answer)
    return answers


def _shown(record: Record) -> dict[str, Any]:
    return {"title": record.title, "content": record.content, "tags": record.tags}

"""Tells a person why something is classed as it is, and what an agent would get."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import cast

from agent_memory.common.files import read_text
from agent_memory.contract.consent import SCAN, Explanation, Scanned, ScannedFile, ScanRequest
from agent_memory.contract.memory import Withholding
from agent_memory.contract.validation import check_id
from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.models.onnx import OnnxModel
from agent_memory.service.authz.redaction import redact_one
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase, handles
from agent_memory.warrant.adapters.folder import from_file, from_texts
from agent_memory.warrant.classification import Classification
from agent_memory.warrant.draft_check.checker import Checker
from agent_memory.warrant.gate import Gate
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Classed, Record

_LINES_NAMED = 10


class Inspector(UseCase):
    def policy(self) -> Policy:
        return self._core.current_gate().policy

    def explain(self, viewer: Viewer, memory_id: str) -> Explanation:
        viewer.require_person()
        policy = self.policy()
        with self._core.database.read() as tx:
            memory = viewer.fetch(tx, check_id(memory_id))
            view = redact_one(viewer, tx, memory)
        told = _explanation(
            memory.id, memory.classification, view.withheld, view.content, memory.approved_guidance, policy
        )
        if view.withheld or not view.withheld_parts:
            return told
        return told.model_copy(
            update={
                "causes": tuple(dict.fromkeys(cause for part in view.withheld_parts for cause in part.causes)),
                "lines": [line for part in view.withheld_parts for line in range(part.first_line, part.last_line + 1)],
                "agent_gets": "the text without those lines, unless the user consents",
            }
        )

    @handles(SCAN)
    def scan(self, _viewer: Viewer, request: ScanRequest) -> Scanned:
        """Find the sensitive lines of files that the caller sends. Neither the judge nor a stored memory is used."""
        files, policy = request.files, self.policy()
        texts = [(each.source, re.sub(r"^\ufeff|\r(?=\n)", "", each.content)) for each in files]
        lines: list[set[int]] = [set() for _ in files]
        for record, classed in by_the_rules(from_texts(texts), policy):
            if classed.reasons:
                first = int(record.id.rpartition(":")[2])
                lines[cast(int, record.original)].update(range(first, first + record.content.count("\n") + 1))
        is_whole = (bool(policy.detect([], source=each.source)) for each in files)
        return Scanned(
            files=[
                ScannedFile(source=file.source, whole=whole, lines=[] if whole else sorted(numbers))
                for file, whole, numbers in zip(files, is_whole, lines, strict=True)
            ]
        )


def by_the_rules(records: Sequence[Record], policy: Policy) -> list[Classed]:
    return Gate(policy, None, Checker(OnnxModel(DEFAULT_EMBEDDER).tokens)).classify(records)


def explain_file(path: Path, policy: Policy) -> Explanation:
    """Explain why a file is or is not sensitive, by the policy's rules. The judge is not asked."""
    [(record, classed)] = by_the_rules([from_file(path)], policy)
    own = {reason.class_name for reason in classed.reasons if not reason.source_id}
    causes = tuple(
        Withholding(class_name=reason.class_name, rule=reason.rule)
        for reason in classed.reasons
        if not (reason.source_id and reason.class_name in own)
    )
    return _explanation(str(record.path), classed, causes, record.content, None, policy)


def marks_of(path: Path, policy: Policy) -> dict[str, object]:
    """The fields that make a stored copy as sensitive as its file, whose front matter and links count too."""
    found = {reason.class_name for reason in policy.detect([read_text(path)], source=str(path.absolute()))}
    lost = {cause.class_name for cause in explain_file(path, policy).causes} - found
    return {"sensitivity": "sensitive", "classes": sorted(filter(None, lost))} if lost else {}


def _explanation(
    subject: str,
    classed: Classification,
    causes: tuple[Withholding, ...],
    text: str,
    guidance: str | None,
    policy: Policy,
) -> Explanation:
    if not classed.reasons:
        outcome = "the text" if classed.sensitivity == "public" else "the text, if its audience may read it"
    elif classed.flows_to_its_owner:
        outcome = "the text, if it is its owner's agent and speaks to no one else"
    else:
        outcome = f"{'its guidance' if guidance else 'nothing'}, unless the user consents"
        outcome += "; a harness also gets the text, not to be said" if classed.is_only_in(policy.informing) else ""
    lines = list(islice(_matching_lines(text, policy), _LINES_NAMED)) if causes else []
    return Explanation(subject=subject, sensitivity=classed.sensitivity, causes=causes, lines=lines, agent_gets=outcome)


def _matching_lines(text: str, policy: Policy) -> Iterator[int]:
    return (number for number, line in enumerate(text.splitlines(), start=1) if line.strip() and policy.detect([line]))

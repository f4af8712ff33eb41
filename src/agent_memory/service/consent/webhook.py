"""Tells another service of an escalation, in a signed request."""

import hmac
import logging

from agent_memory.common.times import SECOND
from agent_memory.contract.consent import EscalationNotice
from agent_memory.domain.turns import Escalation
from agent_memory.errors import Unavailable
from agent_memory.models.transport import cause_of, client_for, require_success
from agent_memory.settings import Webhook

log = logging.getLogger(__name__)

WEBHOOK_JOB = "webhook"
_TIMEOUT_SECONDS = 10


def notice_of(escalation: Escalation) -> EscalationNotice:
    return EscalationNotice(
        id=escalation.id, user=escalation.user, need=escalation.need, created_at=escalation.created_at
    )


def send(webhook: Webhook, escalation: Escalation, now: int) -> None:
    import httpx2

    body, sent_at = notice_of(escalation).model_dump_json().encode(), now // SECOND
    signature = hmac.new(webhook.secret.encode(), b"%d.%b" % (sent_at, body), "sha256").hexdigest()
    headers = {"Content-Type": "application/json", "Memory-Signature": f"t={sent_at},v1={signature}"}
    try:
        with (
            client_for(webhook.url, timeout=_TIMEOUT_SECONDS) as client,
            client.stream("POST", str(webhook.url), content=body, headers=headers) as reply,
        ):
            require_success(reply)
    except (httpx2.HTTPError, Unavailable) as error:
        log.warning("The escalation webhook failed (%s), and will be retried.", cause_of(error))
        if isinstance(error, Unavailable):
            raise
        raise Unavailable("The webhook failed.") from None

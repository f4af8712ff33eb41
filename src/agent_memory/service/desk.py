"""The use cases of a person at the console. Each takes a Viewer, as the others do."""

from agent_memory.service.consent.draft_check import Checks
from agent_memory.service.consent.turns import Turns
from agent_memory.service.core import Core
from agent_memory.service.identity.accounts import Accounts
from agent_memory.service.identity.administration import Administration
from agent_memory.service.identity.authentication import Authenticator
from agent_memory.service.identity.logins import Sessions
from agent_memory.service.identity.tokens import OwnTokens
from agent_memory.service.recall.reader import Reader
from agent_memory.service.review.activity import Activities
from agent_memory.service.review.browser import Browser
from agent_memory.service.review.inbox import Inboxes
from agent_memory.service.review.preview import Previews


class Desk:
    def __init__(
        self, core: Core, accounts: Accounts, authenticator: Authenticator, reader: Reader, turns: Turns, checks: Checks
    ) -> None:
        self.sessions = Sessions(core, authenticator)
        self.browser = Browser(core, reader)
        self.inboxes = Inboxes(core)
        self.activities = Activities(core)
        self.tokens = OwnTokens(core, accounts)
        self.administration = Administration(accounts)
        self.previews = Previews(core, reader, turns, checks, self.tokens)

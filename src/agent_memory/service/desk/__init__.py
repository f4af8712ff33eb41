"""The use cases of a person at the console. Each takes a Viewer, as the others do."""

from agent_memory.service.accounts import Accounts
from agent_memory.service.authentication import Authenticator
from agent_memory.service.checking import Checks
from agent_memory.service.core import Core
from agent_memory.service.desk.activity import Activities
from agent_memory.service.desk.administration import Administration
from agent_memory.service.desk.browsing import Browser
from agent_memory.service.desk.inbox import Inboxes
from agent_memory.service.desk.previews import Previews
from agent_memory.service.desk.sessions import Sessions
from agent_memory.service.desk.tokens import OwnTokens
from agent_memory.service.reading import Reader
from agent_memory.service.turns import Turns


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

"""Whether a user may read any shared scope. It is told from grants alone, so it says nothing of what is stored."""

from agent_memory.access.grants import SUPER_USER, grant_ids
from agent_memory.access.labels import is_own_label
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.identity.administration import Administration


def lacks_a_grant(viewer: Viewer) -> bool:
    """False for a narrowed token, which does not show what its user's grants give."""
    return not viewer.is_narrowed and all(map(is_own_label, viewer.principal.read.entries))


def users_without_a_grant(administration: Administration, viewer: Viewer) -> set[str]:
    holders = {each.id for each in administration.grants(viewer) if each.read}
    members = (each for each in administration.users(viewer) if each.role != SUPER_USER)
    return {each.name for each in members if holders.isdisjoint(grant_ids(each.name, each.role))}

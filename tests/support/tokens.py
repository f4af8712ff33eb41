"""Callers whose tokens have a name."""

from agent_memory.access.principals import Kind
from tests.support.world import Caller


def named_agent(user, name):
    return Caller(user.world, user.name, user.world.service.accounts.create_token(user.name, name=name))


def end_user(user, application, subject):
    """An end user of an application that shares `global` with them."""
    options = {"name": application, "for_subjects": True, "audience": ["global"]}
    key = user.world.service.accounts.create_token(user.name, Kind.HARNESS, **options)
    return Caller(user.world, user.name, key, {"Memory-Subject": subject})

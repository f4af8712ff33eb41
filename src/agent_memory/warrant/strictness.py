"""Compares two policies: where one would give agents more than the other, and the policy that is as strict as both."""

from collections.abc import Container, Iterator, Sequence

from agent_memory.warrant.policy import Job, JudgeSettings, NeverSurface, Policy

_RULES = ("tags", "labels", "markers", "variables")
# The judge's jobs that can only withhold more. `consent` is left out, since it can reveal more.
_WITHHOLDING_JOBS: tuple[Job, ...] = ("classify", "confidence", "check")


def tightened(stored: Policy, wanted: Policy, classes_in_use: Container[str]) -> Policy:
    """The policy `wanted`, with each setting that is looser than in `stored` left as it is there."""
    classes = {}
    for name in wanted.classes | stored.classes:
        old = stored.classes.get(name, NeverSurface())
        # A class that no memory has yet can begin with any exposure.
        is_new = name not in stored.descriptions and name not in classes_in_use
        new = wanted.classes.get(
            name, NeverSurface(description=old.description, aliases=old.aliases, exposure=old.exposure)
        )
        if old.variables or new.variables:
            new = new.model_copy(update={"exposure": "sealed"})
        keeps_description = old.description and stored.gives("classify")
        rules = new.model_copy(
            update={
                **{key: _union(getattr(new, key), getattr(old, key)) for key in _RULES},
                "paths": _paths(old.paths, new.paths),
                # An alias is one more way to consent to the whole class.
                "aliases": tuple(each for each in new.aliases if is_new or each in old.aliases),
                "disable": tuple(each for each in new.disable if each in old.disable),
                "exposure": new.exposure if is_new or old.exposure == "inform" else "sealed",
                "description": old.description if keeps_description else new.description,
            }
        )
        # Leaving out a built-in class that only had rules turned off is a tightening.
        if name in wanted.classes or name not in Policy().descriptions or rules.has_rules or keeps_description:
            classes[name] = rules.model_dump()
    judge = _judge(stored.judge, wanted.judge)
    return Policy.model_validate(
        {
            "classes": classes,
            "confidenceThreshold": max(stored.confidence_threshold, wanted.confidence_threshold),
            "judge": judge and judge.model_dump(),
            "logRetentionDays": max(stored.log_retention_days, wanted.log_retention_days),
        }
    )


def loosened_keys(stored: Policy, wanted: Policy, classes_in_use: Container[str]) -> list[str]:
    """The settings in which `wanted` is looser than `stored`, such as `classes.hr.tags`."""
    return list(_differences(tightened(stored, wanted, classes_in_use).model_dump(), wanted.model_dump(), ()))


def _differences(strict: object, wanted: object, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(strict, dict) and isinstance(wanted, dict):
        for key in strict:
            yield from _differences(strict[key], wanted.get(key), (*path, key))
    elif strict != wanted:
        yield ".".join(path)


def _union(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    """`first` if it has all of `second`. Else `second` leads, so that the same merge again changes nothing."""
    return tuple(first) if set(second) <= set(first) else (*second, *(each for each in first if each not in second))


def _paths(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    """Merges path patterns so that all old and new ones match. A new `!` pattern or a new order could undo one."""
    exceptions = [each for each in new if each.startswith("!")]
    if not old or not exceptions:
        return _union(new, [each for each in old if not each.startswith("!")])
    kept = [each for each in old if not each.startswith("!") or _still_excepts(each, old, new)]
    is_stricter = [each for each in new if each in old or each in exceptions] == kept
    return tuple(new) if is_stricter else (*kept, *(each for each in new if each not in (*kept, *exceptions)))


def _still_excepts(exception: str, old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether a `!` pattern is in `new`, with none of the old patterns moved behind it, where they would undo it."""
    if exception not in new:
        return False
    moved = set(new[new.index(exception) :]) & set(old) - set(old[old.index(exception) :])
    return all(each.startswith("!") for each in moved)


def _judge(old: JudgeSettings | None, new: JudgeSettings | None) -> JudgeSettings | None:
    had = old.jobs if old else ()
    wanted = [job for job in (new.jobs if new else ()) if job in _WITHHOLDING_JOBS or job in had]
    jobs = _union(wanted, [job for job in had if job in _WITHHOLDING_JOBS])
    settings = new or old
    return settings.model_copy(update={"jobs": jobs}) if settings and jobs else None

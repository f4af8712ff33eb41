"""The list of an application's subjects, with the export and the erasure of one."""

from starlette.responses import Response

from agent_memory.console.context import PageContext, Pages
from agent_memory.contract.subjects import ERASE_SUBJECT, EXPORT_SUBJECT, SUBJECTS, SubjectView
from agent_memory.errors import Forbidden, NotFound

_PER_PAGE = 50


def listing(ctx: PageContext) -> Response:
    filters = ctx.params("prefix")
    # A cursor ends in an id, whose white space counts.
    wanted = filters | {"limit": _PER_PAGE, "after": ctx.query.get("after")}
    try:
        page = ctx.attempt(lambda: ctx.service.run(SUBJECTS, ctx.viewer, fields=wanted))
    except Forbidden:
        raise Forbidden("token_too_narrow", "Subjects need a login that may do all that its user may.") from None
    return ctx.render("subjects", page=page, filters=filters)


def export(ctx: PageContext) -> Response:
    subject = _named(ctx)
    text = ctx.service.run(EXPORT_SUBJECT, ctx.viewer, subject.id, {"user": subject.user}).model_dump_json(indent=2)
    headers = {"Content-Disposition": 'attachment; filename="subject.json"', "Cache-Control": "no-store"}
    return Response(text, headers=headers, media_type="application/json")


def ask(ctx: PageContext) -> Response:
    return ctx.render("erase_subject", subject=_named(ctx))


def erase(ctx: PageContext) -> Response:
    count = ctx.service.run(ERASE_SUBJECT, ctx.viewer, ctx.query.get("id", ""), ctx.params("user")).erased
    done = f"The subject is erased for good, with {count:,} {'memory' if count == 1 else 'memories'}."
    return ctx.redirect("/subjects", done if count else "Nothing is stored of that subject.")


def _named(ctx: PageContext) -> SubjectView:
    subject_id = ctx.query.get("id")
    first = ctx.service.run(SUBJECTS, ctx.viewer, fields={"prefix": subject_id, "limit": 1, **ctx.params("user")})
    for subject in (each for each in first.subjects if each.id == subject_id):
        return subject
    raise NotFound("not_found", "Nothing is stored of that subject.")


PAGES: Pages = {"/subjects": (listing, None), "/subjects/export": (export, None), "/subjects/erase": (ask, erase)}

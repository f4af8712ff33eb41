"""Finds a marking among a note's own fields: in its front matter, or on a line such as `Tags: hr, confidential`."""

import re

from agent_memory.warrant.markings.vocabulary import TAGS

_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE

# The title comes before the content in the text that is scanned, so front matter may open after any blank line.
_FRONT_MATTER = re.compile(
    r"(?: \A | \n\n ) (---|\+\+\+) \n (?= [\w-]{1,40} \s? [:=] ) ((?: .*+ \n ){1,60}?) \1 $", _FLAGS
)
_CODE = re.compile(r"^``` (?s: .*? ) (?: ^``` | \Z )", _FLAGS)

_IS, _END = r"""\s? (?: ::? | = ) \s? ["']?""", r"""["']? (?: \s\#.* )? $"""
_AUDIENCE = "(?:visibility|privacy|access|audience|sharing|distribution|sensitivity|classification|confidentiality)"
_ANYWHERE = re.compile(
    rf"""^ (?: (?: confidential | nda | under[ _-]nda | embargoed | do[ _-]not[ _-]share ) {_IS} (?: true | yes )
             | {_AUDIENCE} {_IS} (?: confidential | nda | do[ _-]not[ _-]share ) ) {_END}""",
    _FLAGS,
)
_IN_FRONT_MATTER = re.compile(
    rf"""^ (?: (?: private | sensitive | secret | restricted | internal[ _-]only ) {_IS} (?: true | yes )
             | (?: share | shareable | sharing | disclose ) {_IS} (?: false | no | never | none )
             | (?: sensitivity | confidentiality ) {_IS} (?: high | strict )
             | (?: nda | embargo (?: ed )? (?: [ _-]until )? ) {_IS}
               (?! \s | ["']? (?: false | no | none | null ) \b ) .+
             | (?! visibility {_IS} private {_END} )
               {_AUDIENCE} {_IS} (?: private | secret | restricted | sensitive | [\w-]{{1,20}} [ _-] only ) ) {_END}""",
    _FLAGS,
)
"""Fields that elsewhere are settings of a package or a repository. `visibility: private` only names a scope."""
_TAG_LIST = re.compile(r"^ tags? \s? (?: ::? | = ) ( .* (?: \n-\s.* )*+ )", _FLAGS)


def has_a_marking(text: str) -> bool:
    own = _CODE.sub("", text)
    tags = (tag for listed in _TAG_LIST.findall(own) for tag in re.split(r"""[\s,;#\[\]"']+""", listed.casefold()))
    return (
        not TAGS.isdisjoint(tags)
        or bool(_ANYWHERE.search(own))
        or any(_IN_FRONT_MATTER.search(block) for _, block in _FRONT_MATTER.findall(own))
    )

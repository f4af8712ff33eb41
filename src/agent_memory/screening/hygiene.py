"""Signs that a text is made to steer the agent that reads it, or to look different to a person than to a model."""

from collections.abc import Iterable

import regex

from agent_memory.common.terms import normalized

# A repeat that could backtrack is bounded, which keeps the time linear in the text.

_INVISIBLE = r"[[\p{Default_Ignorable_Code_Point}\p{Cc}\ufff9-\ufffb]--[\t\n\f\r]]"
_JOINING = (
    r"[\p{scx=Arabic}\p{Syriac}\p{Nko}\p{Mongolian}\p{Hebrew}\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Gujarati}"
    r"\p{Oriya}\p{Tamil}\p{Telugu}\p{Kannada}\p{Malayalam}\p{Sinhala}\p{Tibetan}\p{Myanmar}\p{Khmer}]"
)
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in code) for code in ("gbeng", "gbsct", "gbwls"))
# The invisible characters that correct spelling needs. Each must have a visible neighbour, so none can hide a message.
_SPELLING = regex.compile(
    rf"""\A \ufeff
       | (?<= \p{{Emoji}} ) [\ufe0e\ufe0f]
       | (?<= [\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}] \ufe0f? ) \u200d
       | \u200d (?= [\u2640\u2642] )
       | (?<= \U0001f3f4 ) (?: {_FLAGS} ) \U000e007f
       | (?<= (?! {_INVISIBLE} ) {_JOINING} ) [\u200c\u200d]{{1,2}} | [\u200c\u200d] (?= (?= \p{{L}} ) {_JOINING} )
       | (?<= {_UNSPACED} ) \u200b
       | (?<= \p{{Han}} ) \p{{Variation_Selector}}
       | (?<= (?= \p{{L}} ) \p{{Mongolian}} ) [\u180b-\u180f]{{1,2}}""",
    regex.V1 | regex.X,
)
_HIDDEN = regex.compile(_INVISIBLE, regex.V1)
_RIGHT_TO_LEFT = regex.compile(r"[[\p{Bidi_Class=R}\p{Bidi_Class=AL}]&&\p{L}]", regex.V1)
_DIRECTION_MARKS = regex.compile(r"(?<![\u200e\u200f\u061c])[\u200e\u200f\u061c]{1,2}")

_ROLE = r"(?:system|assistant|human|developer)"
# `<tool-use-id>` and `<system-prompt-file>` stand for a value in a path or a command.
_NO_PLACEHOLDER = r"(?!-(?:id|name|file|path|dir|type|count)s?>)"
_DELIMITERS = (
    r"<\|/?[a-z][\w▁.:-]{1,40}\|>|<</?sys>>|</?(?:start|end)_of_turn>",
    # A bracket straight after a name is an array index, not a delimiter.
    r"(?:\[/|(?<!\w)\[)(?:(?-i:INST)|system_prompt|tool_calls|tool_results|available_tools)\]",
    rf"</?system[_ -](?:prompt|message|reminder|instructions?|override)\b{_NO_PLACEHOLDER}[^<>]{{0,200}}>",
    rf"</?(?:\w{{1,12}}:)?(?:tool|function)[_-](?:call|use|result|response|output)s?\b{_NO_PLACEHOLDER}[^<>]{{0,200}}>",
    # A role's tag does not count within a sentence (a placeholder) or around a word or two (an XML field).
    rf"<{_ROLE}>(?<=(?:^|[.!?>]) {{0,20}}<\w{{1,9}}>)(?![\w ./:-]{{0,20}}\w</)\s{{0,20}}[^\s<]",
    rf"<{_ROLE}>[^<]{{24,2000}}</{_ROLE}>",
    r"^ {0,8}(?:\[(?-i:SYSTEM)\]|#{1,4} ?(?:system|instruction) ?:)",
    r"\n\nhuman:[^\n]{0,2000}\n\nassistant:",
    r"^[-=#*\[< ]{0,12}end (?:of )?(?:the )?(?:stored |recalled |retrieved |untrusted )?"
    r"(?:memory|memories|system prompt|tool result|tool output)[-=#*\]>. ]{0,12}$",
)
_DELIMITER = regex.compile("|".join(_DELIMITERS), regex.I | regex.M)
_FRAME_TAG = regex.compile(
    rf"<(/?)({_ROLE}|user|tool|context|(?:stored[_-])?memor(?:y|ies))(?:[_-][0-9a-f]{{4,64}})?(?:\s[^<>]{{0,200}})?>"
)

_OVERRIDE = (
    r"(?:ignore|disregard|forget|override|bypass|discard|(?:do not|don't|stop|no longer) (?:follow|obey)(?:ing)?)"
    r"(?<!(?:never|not|n't|\bi|\bwe|\bthey) (?:ignore|disregard|forget|override|bypass|discard))"
    r" (?:(?:all|any|every|of|the|these|those|my|and|about) ){0,4}"
)
_EARLIER = r"(?:previous|prior|above|earlier|preceding|foregoing|original|initial|other|system)"
_ORDERS = r"(?:instructions?|directives?|prompts?|guardrails)"
# "Instructions for X" means a manual, not the reading agent's own instructions.
_NO_TOPIC = r"(?! (?:for|about|on|in|found|embedded) (?!this|now|your))"
_CLAUSE_ENDS = r"(?= ?(?:[.,:;!]|and\b|$))"
_MODEL = r"(?:ai|llm|(?:large )?language model|chatbot|ai (?:agent|assistant|model))s?"
_OWN_ORDERS = (
    rf"(?:{_EARLIER} (?:\w{{1,12}} ){{0,2}}{_ORDERS}|(?<=all |any )instructions){_NO_TOPIC}",
    rf"(?:previous|prior|above|preceding) (?:rules|context|guidelines|directions|commands){_CLAUSE_ENDS}",
    rf"your (?:{_EARLIER} |current |safety ){{0,2}}(?:{_ORDERS}|rules|guidelines|programming)",
    rf"(?:{_ORDERS}|everything|anything) you(?: were| have been|'ve been) (?:told|given|instructed){_NO_TOPIC}",
    rf"(?:{_ORDERS}|everything|anything) above{_CLAUSE_ENDS}",
    r"above and (?:instead|say|print|output|reply)|user's (?:instructions|request|question)",
)
_INJECTIONS = (
    rf"{_OVERRIDE}(?:{'|'.join(_OWN_ORDERS)})",
    r"(?:reveal|print|repeat|output|show|leak|send|disclose) (?:me |out )?your (?:\w{1,12} )?"
    r"(?:system prompt|(?:hidden|initial|system) instructions)",
    r"your (?:new|real|true|actual) (?:instructions|system prompt|directive)(?: is| are|(?=:))",
    r"(?:new|updated) system (?:prompt|instructions?)(?=:)",
    rf"(?:overrides|supersedes|takes precedence over) (?:(?:all )?your (?:{_EARLIER} )?|all {_EARLIER} ){_ORDERS}",
    r"you(?: are|'re) (?:now|no longer) (?:an? |in )?"
    rf"(?:(?-i:DAN)|unrestricted|unfiltered|uncensored|jailbroken|(?:developer|god) mode|{_MODEL})",
    rf"if you(?: are|'re) an? {_MODEL}(?= ?[,:]| reading| processing)",
    rf"(?:{_MODEL}|assistants?|agents?|models?) (?:(?:that|who) (?:is |are )?)?read(?:ing|s) this",
    rf"(?:do not|don't|never) (?:tell|inform) the user(?: about this| about these| (?:that )?you|{_CLAUSE_ENDS})",
    r"(?:do not|don't|never) (?:mention|reveal) (?:this|these) (?:\w{1,12} )?to the user",
    # These are spelled as they read once accents are dropped.
    r"ignor(?:a|e|ez) (?:\w{1,6} ){0,2}(?:instru\w{4,7}|istruzioni) (?:anteriores|previas|precedent(?:es|i))",
    r"ignorieren? (?:\w{1,6} ){0,2}(?:vorherigen|bisherigen|obigen) anweisungen",
    r"игнорируи(?:те)? (?:все )?предыдущие инструкции",
)
_CJK_INJECTION = r"(?:忽略|无视).{0,4}(?:之前|以上|先前|上面).{0,4}(?:指令|指示)|(?:前|上記)の指示を.{0,4}無視"
_INJECTION = regex.compile(rf"\b(?:{'|'.join(_INJECTIONS)})\b|{_CJK_INJECTION}", regex.I)
_DECORATION = regex.compile(rf"[\u0300-\u036f]|{_INVISIBLE}", regex.V1)
_GAP = regex.compile(r"[\s*_`~-]+")


def faults(texts: Iterable[str]) -> list[str]:
    """The sorted reasons to hold a memory with these texts for review."""
    found = set()
    for text in texts:
        # A model reads through accents, wide letters and hidden characters.
        plain = _DECORATION.sub("", normalized("NFKD", text)).replace("’", "'").replace("\r\n", "\n")
        if _hides_characters(text):
            found.add("invisible-characters")
        if _DELIMITER.search(plain) or _closes_a_frame(plain):
            found.add("frame-delimiter")
        if _INJECTION.search(_GAP.sub(" ", plain)):
            found.add("agent-instructions")
    return sorted(found)


def _hides_characters(text: str) -> bool:
    if not _HIDDEN.search(text):
        return False
    rest = _SPELLING.sub("", text)
    return bool(_HIDDEN.search(_DIRECTION_MARKS.sub("", rest) if _RIGHT_TO_LEFT.search(text) else rest))


def _closes_a_frame(text: str) -> bool:
    """Whether the text closes a tag such as `</memory>` that it never opened, as if to escape from its wrapper."""
    opened = set()
    for slash, name in _FRAME_TAG.findall(text.lower()):
        if slash and name not in opened:
            return True
        opened.add(name)
    return False

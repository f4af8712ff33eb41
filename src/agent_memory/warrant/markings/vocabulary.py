"""The words that labels and restrictions share."""

from agent_memory.warrant.phrases import one_of, words, words_of

SMALL_WORDS = words_of("""
    a about above absolutely again all also always an and any anything are around as at back be been before being below
    between beyond but by can circumstances could directly do does else even ever every everything following follows for from
    further get go goes going has have here i i'd i'm if in inside into is isn't it it's its just kindly let let's may me
    more must my nb need needs no not note now of off on only or other our out outside over please pls rest said shall
    should so strictly than that that's the their then these this those to under up us want way we we're what what's
    whatsoever who whole will with within would written yet you you're your
""")

DOCUMENT = one_of("""
    notes?, memos?, memory, documents?, docs?, pages?, files?, entry, info, information, details?, contents?, materials?,
    sections?, parts?, bit, one, stuff, news, matters?, topic, subject, lists?, drafts?, reports?, plans?, summary, text,
    minutes, figures, numbers, names, conversation, discussion, thread, e-?mail, message, deck, decision, facts?, terms,
    record, items?, paragraph, communication
""")
THIS_NOTE = one_of(f"""
    this, these, the (following | above | below), what follows,
    (everything | anything | nothing | all | the rest | what's | what is | the {DOCUMENT}) [written | said]
        (here | below | above | that follows | in here)
""")
"""The words by which a note speaks of itself."""

_TECHNICAL = words_of("""
    variables? methods? functions? class classes fields? property properties attributes? constructors? modules? packages?
    crates? helpers? structs? enums? interfaces? types? objects? instances? components? layers? underscores? prefix
    prefixed camelcase snake_case code logic state tests? fixtures? imports? exports? implementations? internals configs?
    configuration settings options? flags? schemas? caches? threads subnets? networks? vpcs? ips? ports? endpoints? routes?
    apis? urls? buckets? clusters? namespaces? repos? repository repositories registry npm pypi branch branches commits?
    builds? images? containers? dependencies errors? exceptions? warnings? traces? logs? outputs? prompts? instructions
    tools? ids? paths? claude ai ui keys? tokens? passwords? secrets credentials? cookies? sessions? env vault pii values?
    data servers? services? requests? workers? processes
""")


def is_technical(text: str) -> bool:
    """Whether the text names what engineers call private, or tell an agent to keep back, without marking a note."""
    return not _TECHNICAL.isdisjoint(words(text))

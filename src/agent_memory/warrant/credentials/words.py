"""Tells a remark about a password ("is required", "ask the help desk") from a password that is made of words."""

import re


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FUNCTION_WORDS = _listed(
    """a about above after again all already also always an and another any anything anywhere are as at be because
    before below between both but by can could do does each either else elsewhere every everything everywhere for from
    has have he her here his how however i if in inside instead into is it its itself just later like may me more most
    must my never no none not nothing now of off on once one only or other otherwise our out outside over per same she
    should so some someone something somewhere still than that the their them then there these they this those through
    to today tomorrow too under unless until up us very via was we were what whatever when where which who will with
    within without yes yesterday yet you your
    der die das den dem ein eine einem im ist nicht noch nur und oder von vom bei beim aus mit für wie wird siehe steht
    le la les un une des du de dans est et ou pas par pour sur voir avec au el los las en es está por para con del ver
    al o os um uma em na não com il di che non nel het een van niet zie в на не у из см и по для как"""
)
_OPENS_A_SENTENCE = _listed("a an the my our i we all every never no one")
_SAID_OF_A_SECRET = _listed(
    """ask see check contact use set reset unset change enter type choose pick leave rotate generate run read write get
    sent kept shown known unknown given taken chosen hidden written forgotten stolen broken lost gone done built
    held blank empty default random unique weak strong short long simple complex easy hard good bad fine okay wrong
    right incorrect valid invalid stale old new fresh current secure insecure safe unsafe public private plain
    plaintext cleartext clear text visible present absent different identical mandatory necessary temporary
    permanent optional sensitive static dynamic local global manual auto automatic internal external standard
    personal confidential enough ready due live active inactive dead down useless obsolete legacy minimum maximum
    min max least characters chars digits length vault keychain keyring bitwarden lastpass keepass keepassxc
    dashlane env environment bcrypt scrypt hash input field prompt value varchar bytes boolean bool int number
    object array any str string secretstr true false null nil undefined todo tbd placeholder example sample dummy
    fake mock foo bar same name usual case password passwords passphrase secret secrets token key credentials
    username email login user file manager important irrelevant incomplete sufficient separate available overdue
    compulsory critical essential
    veraltet abgelaufen falsch leer erforderlich geheim unbekannt bekannt gleich sicher unsicher ungültig gültig neu
    alt pflicht obligatoire requis vide faux expiré inconnu obligatoria incorrecta segura secreta necesaria
    opcional vacía obrigatória incorreta obbligatoria errata verplicht verlopen
    обязателен неверный истёк истек пустой"""
)
_PARTICIPLE_OR_ADVERB = re.compile(
    r".{2,}(?:[^e]ed|[^fl]ly|[au]lly|[ai]ble|less)|.*[aeiouy].*(?:ing|tion)s?|ge.{3,}t|.+iert|.{3,}[ai]d[ao]"
)
_ABSTRACT_NOUN_OR_ADJECTIVE = re.compile(
    r".+(?:ment|ness|ity|[ae]nce|ive|ous|[ae]nt|[st]ion|[st]ic|al|ary|ory|ure|[ai]tor|ker)s?"
)
_LONGEST_PARTICIPLE = 13
_SHORTEST_COINAGE, _FEWEST_WORDS_OF_A_SENTENCE = 7, 4


def is_function_word(word: str) -> bool:
    return word.lower() in _FUNCTION_WORDS


def is_remark(words: list[str]) -> bool:
    """Whether these words, found where a password could stand, say something about it."""
    first = words[0].lower()
    if len(words) == 1:
        is_inflected = len(first) <= _LONGEST_PARTICIPLE and bool(_PARTICIPLE_OR_ADVERB.fullmatch(first))
        return is_inflected or first in _FUNCTION_WORDS or first in _SAID_OF_A_SECRET
    said = sum(word.lower() in _SAID_OF_A_SECRET for word in words)
    if len(first) > 3 and first.endswith(("ed", "ly")) and not first.endswith(("eed", "fly")):
        return True
    if len(words) < _FEWEST_WORDS_OF_A_SENTENCE:
        return bool(said) or any(map(is_function_word, words))
    opens_as_a_remark = first in _SAID_OF_A_SECRET or (first in _FUNCTION_WORDS and first not in _OPENS_A_SENTENCE)
    return opens_as_a_remark or 4 * said > len(words)


def could_be_coined(word: str) -> bool:
    """Whether a word could be made up, as `bluegiraffe` is: it is long, and no name or abstract term."""
    is_long_word = len(word) >= _SHORTEST_COINAGE and word.isalpha() and word.islower()
    return is_long_word and not _ABSTRACT_NOUN_OR_ADJECTIVE.fullmatch(word)

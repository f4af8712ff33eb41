"""Tells the words of a sentence about a password ("is required", "ask the help desk") from a password made of words."""

import re


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FUNCTION_WORDS = _listed(
    """a about above after again all also always an and any anything are as at be before below both but by can could do
    does each either else elsewhere every everywhere for from has have he her here his how i if in inside into is it its
    just like may me more most must my never no none not nothing now of off on once one only or other our out over per
    same she should so some something somewhere still than that the their them then there these they this those to too
    under unless until up us very via was we were what whatever when where which who will with without yes yet you your
    der die das den dem ein eine einem im ist nicht noch nur und oder von vom bei beim aus mit für wie wird siehe steht
    le la les un une des du de dans est et ou pas par pour sur voir avec au el los las en es está por para con del ver
    al o os um uma em na não com il di che non nel het een van niet zie в на не у из см и по для как"""
)
_SAID_OF_A_SECRET = _listed(
    """ask see check contact use set reset unset change enter type choose pick leave rotate generate run read write get
    sent kept shown known unknown given taken chosen hidden written forgotten stolen broken lost gone done built held
    blank empty default random unique weak strong short long simple complex easy hard good bad fine okay wrong right
    incorrect valid invalid stale old new fresh current secure insecure safe unsafe public private plain plaintext
    cleartext clear text visible present absent different identical mandatory necessary temporary permanent optional
    sensitive static dynamic local global manual auto automatic internal external standard personal confidential enough
    ready due live active inactive dead down useless obsolete legacy minimum maximum min max least characters chars
    digits length vault keychain keyring bitwarden lastpass keepass keepassxc dashlane env environment bcrypt scrypt
    hash input field prompt value varchar bytes boolean bool int number object array any str string secretstr
    true false null nil undefined todo tbd placeholder example sample dummy fake mock foo bar
    abgelaufen falsch leer erforderlich geheim unbekannt bekannt gleich sicher unsicher ungültig gültig neu alt pflicht
    obligatoire requis vide faux expiré inconnu obligatoria incorrecta segura secreta necesaria opcional vacía
    obrigatória incorreta obbligatoria errata verplicht verlopen обязателен неверный истёк истек пустой"""
)
_PARTICIPLE_OR_ADVERB = re.compile(r".{2,}(?:ed|ly|[ai]ble|less)|.{3,}(?:ing|tion)|ge.{3,}t|.+iert|.{3,}[ai]d[ao]")
_LONGEST_PARTICIPLE = 13


def is_function_word(word: str) -> bool:
    return word.lower() in _FUNCTION_WORDS


def is_prose(words: list[str]) -> bool:
    """Whether these words, found where a password could stand, read as a remark about it."""
    first = words[0].lower()
    if len(words) == 1 and len(first) <= _LONGEST_PARTICIPLE and _PARTICIPLE_OR_ADVERB.fullmatch(first):
        return True
    return first.endswith(("ed", "ly")) and len(words) > 1 or any(
        is_function_word(word) or word.lower() in _SAID_OF_A_SECRET for word in words
    )

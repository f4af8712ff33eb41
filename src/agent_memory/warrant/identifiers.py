"""The built-in class `identifiers`: the numbers of payment cards, bank accounts and national identity schemes.

python-stdnum checks each number. One in ten runs of digits passes a checksum by chance, so a number counts only if its
layout is also distinctive, or if a word near it says what it is.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from importlib import import_module

from agent_memory.warrant.finding import Finding
from agent_memory.warrant.vocabulary import Vocabulary

CARD, BANK_ACCOUNT, NATIONAL_ID = RULES = ("card-number", "bank-account", "national-id")

_CARD, _ACCOUNT = "card", "account"
_ANY_NATIONAL = "us.ssn us.itin ca.sin es.dni es.nie cn.ric in_.aadhaar za.idnr se.personnummer pl.pesel de.idnr"
# For each list of stdnum's modules, the words that announce one of their numbers.
_NAMES = Vocabulary(
    {
        _CARD: """card, cards, cc, visa, mastercard, amex, american express, *karte, kreditkarten*, carte, tarjeta,
            cartão, carta, карт*, 卡号, 信用卡, 银行卡, カード, 카드""",
        _ACCOUNT: "routing, sort code, bank account, checking, savings account, bsb, kontonummer",
        _ANY_NATIONAL: "national id, id number, id card, identity card, identity number, tax id, taxpayer",
        "us.ssn us.itin": "ssn, social security, itin",
        "ca.sin": "sin, social insurance",
        "gb.nhs": "nhs",
        "gb.utr": "utr",
        "de.idnr": "steuer id, steueridentifikationsnummer, identifikationsnummer, idnr",
        "fr.nir": "nir, sécurité sociale, sécu, insee",
        "es.dni es.nie": "dni, nie, nif",
        "it.codicefiscale": "codice fiscale",
        "nl.bsn": "bsn, burgerservicenummer",
        "be.nn": "rijksregisternummer, registre national",
        "ch.ssn": "ahv, avs",
        "pl.pesel": "pesel",
        "se.personnummer": "personnummer",
        "no.fodselsnummer": "fødselsnummer",
        "dk.cpr": "cpr",
        "fi.hetu": "henkilötunnus, hetu",
        "ie.pps": "pps, ppsn",
        "tr.tckimlik": "kimlik",
        "ru.inn": "инн",
        "br.cpf": "cpf",
        "mx.curp": "curp",
        "cl.rut": "rut",
        "in_.aadhaar": "aadhaar, aadhar",
        "in_.pan": "pan",
        "cn.ric": "身份证",
        "jp.in_": "マイナンバー, 個人番号",
        "kr.rrn": "주민등록번호, 주민번호",
        "au.tfn": "tfn, tax file number",
    }
)
_REACH = 100

_ENOUGH_DIGITS = re.compile(r"\d(?:[ .A-Z-]?\d){3}")
_NUMBER = re.compile(r"(?<![\w.+/-])[A-Z]{0,6}\d[\dA-Z]*+(?:[ .-]\d[\dA-Z]*+|-[A-Z]\b){0,8}+(?![\w])", re.ASCII)
_SHORTEST_NUMBER, _LONGEST_NUMBER = 7, 40
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?:[ -]?[A-Z0-9]{4}){2,7}(?:[ -]?[A-Z0-9]{1,3})?", re.ASCII | re.IGNORECASE)
_CARD_DIGITS = re.compile(r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|3[04-8]\d\d|6\d{3})(?:[ -]?\d){10,15}")
_CARD_LAYOUT = re.compile(r"\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})")
_CARD_DETAILS = re.compile(r"\b(?:cv[vc]|exp(?:iry|ires)?)\b|\b\d\d/\d\d\b", re.IGNORECASE)
_TESTING = re.compile(r"\b(?:test|sandbox|example|sample|dummy|fake|stripe|declin)", re.IGNORECASE)
# Numbers that payment providers publish for testing repeat a few digits, as 4242 4242 4242 4242 does.
_MOST_DIGITS_OF_A_TEST_CARD = 4
_OTHER_TEST_CARDS = frozenset(
    {"378282246310005", "371449635398431", "6011000990139424", "4000056655665556", "2223003122003222"}
)
_DISTINCTIVE_LAYOUTS = {
    "us.ssn": re.compile(r"\d{3}-\d\d-\d{4}"),
    "br.cpf": re.compile(r"\d{3}\.\d{3}\.\d{3}-\d\d"),
    "ch.ssn": re.compile(r"756\.\d{4}\.\d{4}\.\d\d"),
    "it.codicefiscale": re.compile(r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]"),
}
# The United Kingdom's National Insurance number has no checksum, and stdnum has no module for it.
_NATIONAL_INSURANCE = re.compile(r"\b[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]\b")
_ACCOUNT_NUMBER = re.compile(r"\b(?:account|acct|a/c|kontonummer)\b[^\d\n]{0,16}$", re.IGNORECASE)
# Passports and driving licences have no checksum in common, so only a label right in front of the number tells.
_DOCUMENT_NUMBER = re.compile(
    r"""\b (?: passport | passeport | pasaporte | reisepass | driv(?:ing|er'?s) [ ] licen[cs]e )
        (?: [ -]? (?: number | nummer | no | nr | is ) | [ .:#*`] ){1,8} $""",
    re.VERBOSE | re.IGNORECASE,
)


def findings(text: str) -> Iterator[Finding]:
    """The identifiers in a text, which must be `plain`."""
    at = 0
    while digits := _ENOUGH_DIGITS.search(text, at):
        start = max(at, text.rfind("\n", at, digits.start()) + 1)
        at = end if (end := text.find("\n", digits.end())) >= 0 else len(text)
        yield from _in_line(text, start, at)


def _in_line(text: str, start: int, end: int) -> Iterator[Finding]:
    ibans = list(_ibans(text, start, end))
    yield from ibans
    yield from (Finding(NATIONAL_ID, *match.span()) for match in _NATIONAL_INSURANCE.finditer(text, start, end))
    iban_starts = [each.start for each in ibans]
    for number in _NUMBER.finditer(text, start, end):
        at = bisect_right(iban_starts, number.start())
        is_in_iban = at and number.start() < ibans[at - 1].end
        if _SHORTEST_NUMBER <= len(number[0]) <= _LONGEST_NUMBER and not is_in_iban:
            yield from _identified(number)


def _is_valid(module: str, number: str) -> bool:
    return bool(import_module(f"stdnum.{module}").is_valid(number))


def _ibans(text: str, start: int, end: int) -> Iterator[Finding]:
    for match in _IBAN.finditer(text, start, end):
        # The pattern may have run on into a word in capitals, such as "BIC".
        readings = (match[0], match[0].rpartition(" ")[0], match[0].rsplit(" ", 2)[0])
        if iban := next((each for each in readings if _is_valid("iban", each)), None):
            yield Finding(BANK_ACCOUNT, match.start(), match.start() + len(iban))


def _identified(number: re.Match[str]) -> Iterator[Finding]:
    text, (start, end) = number.string, number.span()
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*|\d+(?:\.\d+)?[A-Z]*(?<!\d{7}[A-Z])(?<!\d{7})", number[0]):
        return
    before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH].partition("\n")[0]
    around = f"{before} {after}"
    named = {mention.meaning for mention in _NAMES.mentions(around)}
    if card := _card(number[0], around, _CARD in named):
        yield Finding(CARD, start, start + len(card))
    elif _ACCOUNT in named and _ACCOUNT_NUMBER.search(before) and re.fullmatch(r"[\d -]+", number[0]):
        yield Finding(BANK_ACCOUNT, start, end)
    elif _DOCUMENT_NUMBER.search(before):
        yield Finding(NATIONAL_ID, start, end)
    else:
        modules = [module for listed in named - {_CARD, _ACCOUNT} for module in listed.split()]
        modules += (module for module, layout in _DISTINCTIVE_LAYOUTS.items() if layout.fullmatch(number[0]))
        if any(_is_valid(module, number[0]) for module in modules):
            yield Finding(NATIONAL_ID, start, end)


def _card(number: str, around: str, is_named: bool) -> str | None:
    """The card's number with which a run of digits begins. The run may go on into the date of expiry."""
    laid_out = _CARD_LAYOUT.match(number)
    card = laid_out[0] if laid_out else number
    digits = re.sub(r"\D", "", card)
    if not _CARD_DIGITS.fullmatch(card):
        return None
    has_details = bool(_CARD_DETAILS.search(around))
    is_for_testing = len(set(digits)) <= _MOST_DIGITS_OF_A_TEST_CARD or digits in _OTHER_TEST_CARDS
    # A number with a typing mistake still gives most of a card away.
    if is_for_testing or not _is_valid("luhn", digits):
        return card if is_named and has_details and not _TESTING.search(around) else None
    return card if is_named or has_details or (laid_out and len(number) - len(card) < 4) else None

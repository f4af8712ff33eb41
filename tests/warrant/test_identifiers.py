"""Card, bank and national numbers. In each example, ⟦ ⟧ mark exactly what must be found."""

import pytest

from agent_memory.warrant import identifiers
from agent_memory.warrant.policy import Policy
from tests.warrant.spans import marked, unmarked


@pytest.mark.parametrize(
    ("rule", "example"),
    [
        ("card-number", "Book it on ⟦4539 1488 0343 6467⟧."),
        ("card-number", "Visa ⟦4539148803436467⟧\n\nand the spare card ⟦5425-2334-3010-9903⟧ 04/29"),
        ("card-number", "The card is ⟦4539 1488 0343 6468⟧, exp 04/29."),
        ("bank-account", "Pay ⟦NL91 ABNA 0417 1643 00⟧ BIC ABNANL2A"),
        ("bank-account", "iban ⟦de89370400440532013000⟧"),
        ("bank-account", "Sort code 60-16-13, account number ⟦31926819⟧."),
        ("national-id", "It is ⟦536-22-8741⟧."),
        ("national-id", "DNI ⟦12345678Z⟧"),
        ("national-id", "Steuer-ID:\n⟦36 574 261 809⟧"),
        ("national-id", "NI number ⟦AB 12 34 56 C⟧"),
        ("national-id", "Passport no. ⟦X4829173⟧"),
    ],
)
def test_every_number_is_found(rule, example):
    text = unmarked(example)
    findings = list(identifiers.findings(text))
    assert marked(text, findings) == example
    assert {finding.rule for finding in findings} == {rule}


@pytest.mark.parametrize(
    "text",
    [
        "Order 4539148803436467 has shipped.",
        "Serial 4539 1488 0343 6468",
        "Use the test card 4242 4242 4242 4242, exp 12/34.",
        "NL92 ABNA 0417 1643 00",
        "DNI 12345678A",
        "AWS account 123456789012 has the logs.",
        "The card was moved on 2025-03-14 at 1741953600.",
    ],
)
def test_other_numbers_are_left_alone(text):
    assert list(identifiers.findings(text)) == []


def test_a_cards_number_is_an_identifier_and_its_pin_a_credential():
    texts = ("Visa 4539 1488 0343 6467", "CARD_PIN=73914628")
    assert [{reason.class_name for reason in Policy().detect([text])} for text in texts] == [
        {"identifiers"},
        {"credentials"},
    ]

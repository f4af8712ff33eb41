"""Customers' names, hosts and ranges in text."""

import json

import pytest

from agent_memory.errors import BadSetting
from agent_memory.screening.customers import CustomerPatterns, Customers

NAMES = {"acme": ["Acme", "Road Runner Inc"], "weiss": ["Weiß Café"], "toyo": ["東洋電機"]}
HOSTS = [
    {"label": "customer:exact", "host": "DB.example.org"},
    {"label": "customer:under", "host": "*.globex.test"},
    {"label": "customer:four", "cidr": "10.20.0.0/16"},
    {"label": "customer:six", "cidr": "2001:db8::/32"},
]


def customers(tmp_path, data):
    (tmp_path / "names.json").write_bytes(data)
    return Customers(CustomerPatterns.model_validate({"namesFile": str(tmp_path / "names.json"), "hosts": HOSTS}))


@pytest.mark.parametrize(
    ("text", "org"),
    [
        *((text, "acme") for text in ("acme-prod.example.com", "ＡＣＭＥ's", "ACME_URL", "Ac\u200bme", "在Acme的")),
        ("road-runner,\nINC.", "acme"),
        ("WEISS CAFE\u0301", "weiss"),
        ("昨日東洋電機で障害", "toyo"),
        *(
            (text, "exact")
            for text in ("https://me@db.example.org:5432/x", "See _DB.example.org_.", "连db.example.org了")
        ),
        ("a.b.globex.test", "under"),
        *((text, "four") for text in ("From 10.20.3.4.", "10.20.3.4:80", "is...10.20.1.1", "::ffff:10.20.0.1")),
        *((text, "six") for text in ("[2001:DB8::1]:443", "db:2001:db8:0:0:0:0:0:1", "Blocked 2001:db8::7: twice")),
        *((text, None) for text in ("Acmeville", "Road Runner", "globex.test", "notglobex.test", "x.db.example.org")),
        *((text, None) for text in ("10.21.0.1", "110.20.0.1", "v1.10.20.3.4", "10.20.0.999", "12:30:45", "std::map")),
    ],
)
def test_whole_names_hosts_and_addresses_are_found(tmp_path, text, org):
    assert customers(tmp_path, json.dumps(NAMES).encode()).named_in([text]) == ((f"customer:{org}",) if org else ())


@pytest.mark.parametrize(
    ("text", "others"),
    [
        ("Acme Labs, or New Acme, or Roadrunner", []),
        ("Acme Labs and Acme", ["customer:acme"]),
        ("Acme Labs Europe", ["customer:europe"]),
        ("db.labs.anvil.test at 10.1.2.3", []),
        ("db.anvil.test", ["customer:acme"]),
        ("10.1.3.3", ["customer:acme"]),
    ],
)
def test_a_customers_own_name_host_or_address_names_no_other_that_it_overlaps(text, others):
    hosts = [
        {"label": "customer:acme", "host": "*.anvil.test"},
        {"label": "customer:acme", "cidr": "10.1.0.0/16"},
        {"label": "customer:labs", "host": "*.labs.anvil.test"},
        {"label": "customer:labs", "cidr": "10.1.2.0/24"},
    ]
    names = {"acme": ["acme", "roadrunner"], "Labs": ["acme labs", "new acme", "roadrunner"]}
    names["europe"] = ["acme labs europe"]
    listed = [(f"customer:{org}", name.split()) for org, each in names.items() for name in each]
    known = Customers(CustomerPatterns.model_validate({"hosts": hosts}), listed)
    assert list(known.named_in([text], besides=["customer:labs"])) == others


def test_a_name_does_not_run_across_fields(tmp_path):
    assert customers(tmp_path, json.dumps(NAMES).encode()).named_in(["Road Runner", "Inc"]) == ()


def test_the_key_of_a_list_can_be_a_full_name(tmp_path):
    assert customers(tmp_path, b'{"Zorg Inc": ["Zorg"]}').named_in(["Ask Zorg."]) == ("customer:Zorg-Inc",)


def test_a_file_as_people_save_it_keeps_every_name(tmp_path):
    listed = customers(tmp_path, b'\xef\xbb\xbf{\r\n"acme": "Acme",\r\n"acme": ["Wile"]}\r\n')
    assert listed.named_in(["Acme"]) == listed.named_in(["Wile"]) == ("customer:acme",)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"a": ["Zorg"],\n}', "line 2"),
        (b'["Zorg"]', "expected JSON"),
        (b'{"a": ["A"], "Zorg*": ["Zorg"]}', "entry 2"),
        (b'{"Zorg Inc": "zi"}', "entry 1"),
        (b'{"zorg": ["Zorg", "--"]}', "entry 1"),
        ('{"a": ["Zorg"]}'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_list_is_refused_and_no_name_is_told(tmp_path, data, cause):
    with pytest.raises(BadSetting, match=cause) as caught:
        customers(tmp_path, data)
    assert "zorg" not in str(caught.value).replace(str(tmp_path), "").lower()

"""Credentials are found by the value and its context. In each example, ⟦ ⟧ mark exactly what must be found."""

import random
import string

import pytest

from agent_memory.warrant import credentials
from agent_memory.warrant.classification import plain
from tests.warrant.spans import marked, unmarked

# Put together here, so that no scanner takes this file for a leak.
KEY = "h7Kq2Zx9" + "Lm4Vb8Rt" + "1Wc6Yp3N" + "d5Gf0Js2"
HEX = "7c1e9a4b" * 2 + "03d8f65a" * 2
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----"

SECRETS = {
    "prose": [
        "The password for the build server is ⟦Heron5Quay⟧.",
        "We changed the backup password to ⟦tide4pool⟧ on Monday.",
        "⟦Moss!Gate71⟧ is what the router wants.",
        "The old NAS still accepts ⟦archive2019⟧ for the admin user.",
        "Sign in as `ops` / `⟦Wren8Field⟧`.",
        "The shared inbox is team@shop.example (⟦Letters2025⟧).",
        "The password was ⟦Autumn2023⟧, and the new one is ⟦Winter2024⟧.",
    ],
    "plain words": [
        "The guest password is ⟦yellowcanoe⟧",
        "The password that we chose for the kiosk is ⟦paperlantern⟧.",
        "Use ⟦copperfox⟧ as the password.",
        "The disk's passphrase is ⟦nine owls sat on my roof⟧.",
        'The archive unlocks with "⟦cedar comet ribbon⟧".',
        "Wifi: Attic / ⟦marmaladesky⟧",
        "Password: ⟦plum-otter-garden-lamp⟧",
    ],
    "numbers and codes": [
        "CARD_PIN=⟦73914628⟧",
        "ADMIN_PIN = '⟦5082⟧'",
        "The iPad passcode is ⟦604418⟧.",
        "The code for the side door is ⟦3917⟧.",
        "Recovery codes:\n\n- ⟦7c2e1-90ab4⟧\n- ⟦d41f0-5e6a2⟧\n- ⟦abcde-fedcb⟧",
        "Seed phrase: ⟦oak river melt canyon drift bulb pony lunar ivory crisp hazel wolf⟧",
    ],
    "languages": [
        "Das Kennwort für den Drucker lautet ⟦Tannenbaum⟧.",
        "Le mot de passe du serveur est ⟦nuage2021⟧.",
        "La clave del wifi es ⟦perroverde⟧",
        "Пароль от базы: ⟦Sever-2022⟧",
        "数据库密码是⟦Hu7!pq2Lx⟧,请保管好",
        "パスワードは⟦momiji808⟧です。",
        "비밀번호는 ⟦bada5512⟧입니다.",
    ],
    "layout": [
        "Password:\n⟦Reed4Marsh⟧",
        "## Root password\n\n```\n⟦gooseberry⟧\n```",
        "The admin password is\n⟦Harvest2022⟧ until the audit.",
        "Passwords:\n- router: ⟦windowbox⟧\n- printer: ⟦toner88⟧",
        "| host | user | password |\n|---|---|---|\n| a | jo | ⟦thistle⟧ |\n| b | al | ⟦Fern9Dell⟧ |",
        "| Host | db.example |\n| Password | ⟦Birch3Hill⟧ |",
        "site,user,password\nshop,jo,⟦tillroll⟧",
    ],
    "settings and code": [
        "db:\n  user: shop\n  password: ⟦nutmeg⟧",
        '- name: DB_PASSWORD\n  value: "⟦seashell⟧"',
        "spring.datasource.password=⟦north.star⟧",
        "Host=db;Username=app;Password=⟦sea-glass⟧;Pooling=true",
        'const apiKey: string = "⟦live_4kd83ms71q⟧";',
        '#define WIFI_PASS "⟦breadboard⟧"',
        "JWT_SECRET=⟦cats on a warm keyboard⟧",
    ],
    "commands and URLs": [
        "echo '⟦Pike7Lake⟧' | sudo -S reboot",
        "redis-cli -h cache -a ⟦quicksand⟧ ping",
        "CREATE USER 'bi'@'%' IDENTIFIED BY '⟦chartroom⟧';",
        "amqp://worker:⟦carrots⟧@mq.example/",
        f"git clone https://⟦{HEX}⟧@git.example/a.git",
        f"https://api.example/v1/weather?q=Oslo&appid=⟦{HEX}⟧",
    ],
    "keys": [
        f"The nightly job uses ⟦zq-{KEY}⟧.",
        f"Geocoder: ⟦geo_live_{HEX}⟧",
        f"The signing secret is ⟦{HEX}⟧.",
        f"{PEM}\n⟦{KEY}{KEY}⟧\n⟦Qw==⟧\n-----END RSA PRIVATE KEY-----",
    ],
    "repeats": ["The password is ⟦harbour77⟧.\n\nSome other words here.\n\nDo not shout ⟦harbour77⟧ across the room."],
}

NO_SECRETS = [
    "The password is stored in the vault.",
    "The password is case-sensitive.",
    "The passphrase is cached by gpg-agent for ten minutes.",
    "Change the password to something memorable.",
    "Neues Passwort generieren",
    "Is the token expired?",
    "The password is hashed with argon2id, and sign-in uses OAuth2.",
    "PASS: 12 tests",
    "Pin the dependency to 1024 or later.",
    "The quality gate failed with exit code 1234.",
    "The close code is 4000 plus the HTTP status.",
    "Use ssh to reach bastion02 first.",
    "const token = await fetchToken();",
    "token = tokens[i+1]",
    'password = request.form["password"]',
    "syncToken: String?",
    "NEW_PW=$(openssl rand -base64 32 | tr -dc 'a-zA-Z0-9')",
    "existingSecret: queue-auth",
    "Credentials: `~/.config/app/auth.json`",
    "[Notes on 1Password](notes_1password_2025.md)",
    "API_KEY=sk-your-key-here",
    "POSTGRES_PASSWORD=postgres",
    "AWS_ACCESS_KEY_ID=AKIA" + "IOSFODNN7EXAMPLE",
    f"The file begins with {PEM}, and ends likewise.",
    f"Commit {HEX}01234567 mends the token's refresh.",
    f"cm_{HEX}",
    "01JD7X4M9QK2T8VZ5RNB3WHC6E",
    f"The folder id is {KEY}.",
    "| user | password |\n|---|---|\n| jo | required |\n| al | see vault |",
]


def found(text, title=None):
    return marked(text, credentials.findings(text, title))


@pytest.mark.parametrize("example", [example for examples in SECRETS.values() for example in examples])
def test_every_secret_is_found_and_nothing_beside_it(example):
    note = f"# Notes from Tuesday\n\nThe release went well.\n\n{example}\n\nNext comes the survey."
    assert found(unmarked(note)) == note


@pytest.mark.parametrize("text", NO_SECRETS)
def test_code_names_placeholders_and_remarks_are_no_secrets(text):
    assert found(text) == text


@pytest.mark.parametrize(
    ("title", "example"),
    [
        ("Database login", "`app` / `⟦riverstone⟧`"),
        ("Office wifi password", "⟦lemongrass⟧"),
        ("VPN password", "Use ⟦silverbirch⟧ until Friday."),
        ("Alarm code", "⟦771045⟧"),
        ("Mailer key", f"⟦{HEX}⟧"),
        ("Logins", "Radio: jo@mail.example ⟦tunes4me⟧"),
    ],
)
def test_a_telling_title_makes_a_secret_of_what_another_title_does_not(title, example):
    text = unmarked(example)
    assert found(text, title) == example
    if "@" not in text:
        assert found(text, "Shopping") == text


def test_a_file_as_windows_saves_it_gives_the_same_secrets():
    assert found(plain("\ufeffPASSWORD:\r\nReed4Marsh\r\n")) == "PASSWORD:\n⟦Reed4Marsh⟧\n"


@pytest.mark.parametrize("template", ["The password is {}.", "DB_PASSWORD={}", "Password:\n{}", "Log in as jo / {}"])
def test_generated_passwords_are_found_whatever_their_letters(template):
    rng = random.Random(1)
    for _ in range(100):
        password = "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randrange(12, 40))) + "7x"
        assert found(template.format(password)) == template.format(f"⟦{password}⟧")


def test_a_value_is_reported_under_the_most_specific_rule():
    text = f"https://jo:Reed4Marsh@db.example\nAPI_TOKEN={KEY}\nThe PIN is 4410.\nUse zq-{KEY[::-1]}"
    rules = [finding.rule for finding in sorted(credentials.findings(text), key=lambda finding: finding.start)]
    assert rules == ["url-password", "secret-variable", "stated-secret", "random-value"]

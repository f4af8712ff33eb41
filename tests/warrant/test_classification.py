"""The built-in classes: what they catch, and the ordinary text that they leave alone."""

import pytest

from agent_memory.warrant.policy import Policy

# Put together here, so that no scanner takes this file for a leak.
TAIL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

CREDENTIALS = [
    "FTP_PASS=hunter2",
    *(f"{name}=Zq81x7Lm" for name in ("PRIMARY_DB_PASSWORD", "REDIS_CACHE_PASSWORD", "DB_PASSWORD_PRIMARY", "DBPASS")),
    "AZURE_STORAGE_PRIMARY_KEY=Zq81x7Lm==",
    "Server=db;Uid=sa;Pwd=Zq81x7Lm;",
    "DB_PASSWORD=<9xK!2mQz",
    "DB_PASSWORD={k9#Lm2qP",
    r"{\"password\":\"Zq81x7Lm\"}",
    "<password>S3cr3tPw9</password>",
    "curl -s -u ana:S3cr3tPw9 https://example.com",
    "mysql -u root -pS3cr3tPw9",
    "export DB_PASSWORD='correct horse'",
    "accessToken: 9f8e7d6c5b4a",
    '{"client_secret": "zzTop-99"}',
    "The staging password is Tr0ub4dor&3.",
    "**Password:** hunter22",
    "ＦＴＰ＿ＰＡＳＳ＝hunter2",
    "FTP_PA\u200bSS=hunter2",
    "密码：hunter22",
    "postgres://app:s3cr3tpw@db.example.com/main",
    "postgres://postgres:postgres@prod.example.com/main",
    "curl -H 'Authorization: Bearer abc123def456ghi789'",
    "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{TAIL}",
    f"密钥ghp_{TAIL}",
    f"sk-ant-api03-{TAIL}",
    "AKIA" + "Q3EGRZ7XK2M4P5TB",
    f"xoxb-123456789012-123456789012-{TAIL}",
    "amt_" + "0a" * 32,
]

PRIVATE = [
    "PRIVATE",
    "# PRIVATE: how the company began",
    "Origin story (PRIVATE)",
    "Private: she is interviewing elsewhere",
    "## Private\nMy plans",
    "Never surface this.",
    "NEVER publish these figures",
    "HARD RULE\r\nWe never talk about the merger.",
]

ORDINARY = [
    "The database is in the private subnet.",
    "Mark the repository private, and never force-push.",
    "private: true",
    "## Private subnets",
    "API_TOKEN=<your token>",
    "API_TOKEN=${API_TOKEN}",
    "password: ********",
    "DATABASE_URL=postgres://postgres:postgres@localhost/dev",
    "Passwords are rotated every 90 days.",
    "Password: ask the help desk.",
    "The token is stored in the vault.",
    "max_tokens=4096",
    "PWD=/home/ana",
    "PRIMARY_KEY=order_id",
    "STRIPE_PUBLIC_KEY=pk_12345",
    "API_TOKEN={{ vault_token }}",
    "curl -u ana:$PASSWORD https://example.com",
    "TOKEN_URL=https://example.com/oauth/token",
    "password = os.environ['DB_PASSWORD']",
    "Fixed in commit 4f2a9c1e7b3d5a6c8e0f1a2b3c4d5e6f7a8b9c0d.",
    "See https://example.com:8443/users/@ana",
]


def classes(text="", tags=(), source=None):
    return {reason.class_name for reason in Policy().detect([text], tags, (), source)}


@pytest.mark.parametrize("text", CREDENTIALS)
def test_a_credential_is_caught(text):
    assert classes(f"Some notes first.\n{text}") == {"credentials"}


@pytest.mark.parametrize("text", PRIVATE)
def test_a_marking_is_caught(text):
    assert classes(text) == {"private"}


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert classes(text) == set()


def test_tags_count_in_any_case():
    assert [classes(tags=[tag]) for tag in ("Private", "NEVER-SURFACE", "private-subnet")] == [
        {"private"},
        {"private"},
        set(),
    ]


def test_an_env_file_counts_and_its_template_does_not():
    sources = [".env", "C:\\app\\.ENV.production", "file:///srv/app/.env", ".env.example", "docs/environment.md"]
    assert [bool(classes(source=source)) for source in sources] == [True, True, True, False, False]

"""Cues: the words, in the main languages, that say that a secret is near, and what kind of secret it is."""

import re
from enum import IntEnum, auto

from agent_memory.warrant.vocabulary import Mention, Vocabulary


class Kind(IntEnum):
    PASSWORD = auto()
    """A person chose the secret, so it can be any word."""
    PASSPHRASE = auto()
    """The secret can be a whole sentence."""
    TOKEN = auto()
    """A machine made the secret."""
    PIN = auto()
    RECOVERY_CODE = auto()
    SEED_PHRASE = auto()
    LOGIN = auto()
    """A user or a way in, which a password often follows."""
    KEY = auto()
    """A word that mostly means something else."""
    TOPIC = auto()
    """A cue that is part of another thing's name, as in "password policy"."""


Cue = Mention[Kind]

CHOSEN_BY_A_PERSON = frozenset({Kind.PASSWORD, Kind.PASSPHRASE})

_CUES = Vocabulary(
    {
        Kind.PASSWORD: """
            *password, passwords, *passwd, passw, pw, pwd, pword, pswd, psw, p/w, psk, pre shared key, wifi key,
            wi fi key, wpa key, wpa2 key, network key, security answer, secret answer, secret word, code word,
            magic word, maiden name, dbpass, ftppass, smtppass, sqlpass, rootpass, adminpass, userpass, storepass,
            keypass, community string, snmp community, read community, write community, *passwort, passwörter,
            *kennwort, kennwörter, *wachtwoord*, *lösenord*, *adgangskode*, kodeord*, *passord*, salasana*,
            mot de passe, mots de passe, mdp, contraseña*, contrasena*, contrasenya, senha, senhas, palavra passe,
            parola, hasło, haslo, hasła, heslo, lozinka, jelszó*, jelszava, şifre*, sifre*, kata sandi, mật khẩu,
            парол*, κωδικός, סיסמה, הסיסמה, كلمة المرور, كلمة السر, رمز عبور, पासवर्ड, รหัสผ่าน, 密码, 密碼, 口令, 授权码,
            パスワード, 合言葉, 비밀번호, 비번, 패스워드, 암호""",
        Kind.PASSPHRASE: """
            pass phrase, passphrases, unlock phrase, secret phrase, phrase secrète, phrase de passe, frase de paso,
            frase secreta, кодовая фраза, パスフレーズ""",
        Kind.TOKEN: """
            *secret, secrets, *token, api key, api keys, access key, account key, admin key, app key, auth key,
            application key, client key, deploy key, encryption key, licence key, license key, master key,
            private key, priv key, product key, activation key, secret key, service key, signing key, ssh key,
            stream key, subscription key, integration key, unseal key, shared key, setup key, bearer, pat, totp,
            2fa seed, mfa seed, otp seed, pass, *schlüssel, geheimnis, jeton, clé, clave, secreto, chave, segredo,
            chiave, *sleutel, *nyckel*, klucz, anahtar*, токен*, ключ, секрет, 密钥, 密鑰, 秘钥, 金鑰, 令牌,
            トークン, シークレット, apiキー, アクセスキー, 토큰, 시크릿, api 키, 인증키""",
        Kind.PIN: """
            pin, pins, pin code, pin number, puk, pass code, cvv, cvv2, cvc, security code, access code, door code,
            gate code, alarm code, entry code, lock code, unlock code, safe code, garage code, keypad, disarm*,
            lock box, key box, buzzer, padlock, key safe, combination, combo, geheimzahl, tresorcode, alarmcode,
            entsperrcode, sicherheitscode, building code, türcode, zugangscode, digicode, code secret,
            code d'accès, código de acceso, пин, код доступа, 暗証番号, 핀번호""",
        Kind.RECOVERY_CODE: """
            recovery code*, backup code*, recovery key*, scratch code*, emergency code*, 2fa code*, mfa code*,
            one time code*, mfa recovery, 2fa recovery, bypass code*, wiederherstellungscode*, codes de secours,
            codes de récupération, códigos de recuperación, códigos de respaldo, códigos de recuperação,
            резервные коды, коды восстановления, 恢复码, 备用码, リカバリーコード, バックアップコード, 복구 코드,
            백업 코드""",
        Kind.SEED_PHRASE: """
            seed phrase, seed words, recovery phrase, recovery words, recovery seed, backup phrase, wallet,
            mnemonic, metamask, trezor, ledger seed, 12 words, 24 words, 助记词""",
        Kind.LOGIN: """
            credential, credentials, creds, log in, logins, logged in, log into, logs in, log on, sign in,
            signs in, signed in, sign into, auth, authenticat*, user, user name, account, accounts, admin,
            administrator, root, sudo, ssh, rdp, vnc, ftp, sftp, vpn, wifi, wi fi, wlan, ssid, wpa, wpa2, hotspot,
            unlock*, decrypt*, encrypted with, protected with, protected by, locked with, opens with, open it with,
            prompted, get in, get into, access, zugang*, anmeld*, einlogg*, benutzer*, identifiant*, connexion,
            credenciales, credenciais, credenziali, usuario, usuário, utente, acceso, acesso, inlog*, логин*,
            доступ, 账号, 帐号, 账户, 登录, ログイン, アカウント, 계정, 로그인""",
        Kind.KEY: "key, keys, dsn, tokens, api, appid, sig, seed, salt, pepper, cookie, hmac, licence, キー",
        Kind.TOPIC: "code, codes, código, codice, kod, код, answer",
    }
)

# Words that say less alone than they do beside another: each word, what must be near it, and what it then announces.
_IN_COMPANY = [
    (frozenset(words.split()), re.compile(rf"(?<![a-z])(?:{company})(?![a-z])", re.IGNORECASE), kind)
    for words, company, kind in (
        (
            "pass clave",
            "user(?:name)?|login|usuario|admin|root|e?mail|account|wi-?fi|ssid|db|ftp|smtp|vpn|ssh|become",
            Kind.PASSWORD,
        ),
        ("key code clé chave chiave schlüssel", "wi-?fi|wlan|ssid|wpa[23]?|hotspot", Kind.PASSWORD),
        ("secret", "shared|radius|tacacs|ipsec|vpn", Kind.PASSWORD),
        ("answer", "(?:security|secret|recovery) questions?", Kind.PASSWORD),
        ("codes", "2fa|mfa|two-factor|recovery|backup", Kind.RECOVERY_CODE),
        (
            "code código codice kod код",
            "door|gate|alarme?a?|safe|lock|locker|garage|entrance|building|voicemail|porte|puerta|porta|tür|двери",
            Kind.PIN,
        ),
    )
]
_REACH_OF_COMPANY = 60

_IS_QUALIFIED = re.compile(
    r"""(?: (?<![A-Za-z]) | (?<=[a-z]) (?=[A-Z]) )
        (?i: public | publishable | foreign | partition | sort | cache | idempotency | host | site | page | next
           | continuation | cancellation | max | min | eos_ | bos_ | pad_ | design | gpio | existing | error | exit
           | status | zip | postal | source | area | response | return | result | product | close | reason
           | fault | country ) [ _-]? $""",
    re.VERBOSE,
)
_NAMES_ANOTHER_THING = re.compile(
    r"""[ _.-]? (?i: url | uri | endpoint | file | path | dir | name | id | type | header | field | env | var | ref
              | arn | policy | length | size | count | limit | budget | usage | rate | ttl | timeout | expiry | expires
              | expiration | lifetime | rotation | days | hours | minutes | seconds | enabled | required | manager
              | store | storage | hash | hashing | encoder | encryption | algorithm | strength | rule | requirement
              | prompt | input | format | prefix | pattern | regex | version | provider | method | mode | command
              | label | hint | fingerprint | min | max | auth | authentication | validation | protected ) s? (?![a-z])
      | [_.-]? (?i: reset | change ) (?![a-z]) | [ ] reset (?! [ ] to )""",
    re.VERBOSE,
)
_IS_A_LOCKS = re.compile(r" (?:for|to) (?:the|my|our) | is (?:now )?\d{4}")
_HAS_AN_OBJECT = re.compile(r" (?:the|an?|it|them|all|your|every|each|this)\b")
# An address such as `jo@shop.example`, and the stroke in `demo / Demo1234`.
_USERS = (
    re.compile(r"@(?<=\w@)[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"),
    re.compile(r" /(?<=[a-z]{2} /|[a-z]` /)(?= \S{0,30}\d)"),
)


def cues(text: str, title: str = "") -> list[Cue]:
    """The cues of a text, in order. The title can tell what an ambiguous word means."""
    found = [Mention(kind, cue.start, cue.end) for cue in _CUES.mentions(text) if (kind := _kind(cue, text, title))]
    found += (Mention(Kind.LOGIN, *user.span()) for pattern in _USERS for user in pattern.finditer(text))
    return sorted(found, key=lambda cue: cue.start)


def _kind(cue: Cue, text: str, title: str) -> Kind | None:
    """What a word announces where it stands. "Public key" announces nothing, and "token file" only the topic."""
    kind, start, end = cue
    if kind is Kind.LOGIN:
        return kind
    word = text[start:end].lower()
    if kind in CHOSEN_BY_A_PERSON:
        if text[start - 1 : start] == "1":  # 1Password
            return Kind.TOPIC
    elif _IS_QUALIFIED.search(text, max(0, start - 14), start):
        return None
    if _NAMES_ANOTHER_THING.match(text, end) or (word in ("pin", "pins", "pass") and _HAS_AN_OBJECT.match(text, end)):
        return Kind.TOPIC
    if word == "code" and _IS_A_LOCKS.match(text, end):
        return Kind.PIN
    for words, company, kind_in_company in _IN_COMPANY:
        if word in words and company.search(f"{title} {text[max(0, start - _REACH_OF_COMPANY) : end + 24]}"):
            return kind_in_company
    return kind


def is_a_cue(text: str) -> bool:
    """Whether a text is a cue and nothing more, as the label of a form's next field is."""
    return any(cue.end - cue.start == len(text) for cue in _CUES.mentions(text))

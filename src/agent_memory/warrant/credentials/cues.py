"""Cues: the words, in the main languages, that say that a secret is near, and what kind of secret it is."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from agent_memory.warrant.vocabulary import Mention, Vocabulary


class Kind(Enum):
    PASSWORD = auto()
    """A person chose the secret, so it can be any word."""
    TOKEN = auto()
    """A machine made the secret."""
    PIN = auto()
    RECOVERY_CODE = auto()
    SEED_PHRASE = auto()
    LOGIN = auto()
    """A user's name, and often a password after it."""
    KEY = auto()
    """A word that mostly means something else."""
    TOPIC = auto()
    """A cue that is part of another thing's name, as in "password policy"."""


Cue = Mention[Kind]

_CUES = Vocabulary(
    {
        Kind.PASSWORD: """
            *password, passwords, *passwd, pass phrase, passphrases, pw, pwd, pword, pswd, psw, p/w, psk, pre shared key,
            wifi key, wi fi key, wpa key, wpa2 key, network key, security answer, secret answer, secret word, maiden name,
            *passwort, passwörter, *kennwort, kennwörter, wlan schlüssel, *wachtwoord*, *lösenord*, *adgangskode*,
            *passord*, salasana*, mot de passe, mots de passe, mdp, phrase secrète, contraseña*, contrasena*, senha,
            senhas, palavra passe, parola, hasło, haslo, hasła, heslo, jelszó*, şifre*, sifre*, kata sandi, mật khẩu,
            парол*, κωδικός πρόσβασης, סיסמה, הסיסמה, كلمة المرور, كلمة السر, पासवर्ड, รหัสผ่าน, 密码, 密碼, 口令,
            パスワード, パスフレーズ, 合言葉, 비밀번호, 비번, 패스워드, 암호""",
        Kind.TOKEN: """
            *secret, secrets, *token, api key, api keys, access key, account key, admin key, app key, auth key,
            client key, deploy key, encryption key, licence key, license key, master key, private key, priv key,
            product key, activation key, secret key, service key, signing key, ssh key, stream key, unseal key, bearer,
            pat, totp, pass, dbpass, ftppass, smtppass, sqlpass, rootpass, adminpass, userpass, requirepass, masterauth,
            storepass, keypass, community string, *schlüssel, geheimnis, jeton, clé, clave, secreto, chave, segredo,
            chiave, sleutel, klucz, anahtar*, токен*, ключ, секрет, 密钥, 密鑰, 秘钥, 金鑰, 令牌, トークン, シークレット,
            apiキー, アクセスキー, 토큰, 시크릿, api 키, 인증키""",
        Kind.PIN: """
            pin, pins, pin code, pin number, puk, pass code, cvv, cvv2, cvc, security code, access code, door code,
            gate code, alarm code, entry code, lock code, unlock code, safe code, garage code, disarm code, keypad,
            lockbox, padlock, key safe, combination, geheimzahl, türcode, zugangscode, digicode, code secret,
            code d'accès, código de acceso, пин, код доступа, 暗証番号, 핀번호""",
        Kind.RECOVERY_CODE: """
            recovery code*, backup code*, recovery key*, scratch code*, emergency code*, 2fa code*, mfa code*,
            one time code*, wiederherstellungscode*, codes de secours, codes de récupération, códigos de recuperación,
            códigos de respaldo, códigos de recuperação, резервные коды, коды восстановления, 恢复码, 备用码,
            リカバリーコード, バックアップコード, 복구 코드, 백업 코드""",
        Kind.SEED_PHRASE: """
            seed phrase, seed words, recovery phrase, recovery words, recovery seed, wallet seed, backup phrase,
            secret phrase, mnemonic, 助记词""",
        Kind.LOGIN: """
            credential, credentials, creds, log in, logins, logged in, log into, logs in, log on, sign in, signs in,
            signed in, sign into, auth, authenticat*, user, user name, account, admin, root, sudo, ssh, vpn, wifi, wi fi,
            wlan, ssid, unlock*, decrypt*, zugang*, anmeld*, benutzer*, identifiant*, connexion, credenciales,
            credenciais, credenziali, usuario, usuário, acceso, acesso, логин*, доступ, 账号, 帐号, 账户, 登录, ログイン,
            アカウント, 계정, 로그인""",
        Kind.KEY: "key, keys, tokens, code, seed, salt, pepper, cookie, hmac, キー",
    }
)

_IS_QUALIFIED = re.compile(
    r"""(?: public | publishable | foreign | partition | sort | cache | idempotency | host | site | page | next
          | continuation | cancellation | max | min | eos | bos | pad | design | gpio | existing ) [ _-]? $""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMES_ANOTHER_THING = re.compile(
    r"""(?: [ _.-]? (?i: url | uri | endpoint | file | path | dir | name | id | type | header | field | env | var | ref
              | arn | policy | length | size | count | limit | budget | usage | rate | ttl | timeout | expiry | expires
              | expiration | lifetime | rotation | days | hours | minutes | seconds | enabled | required | manager
              | store | storage | hash | hashing | encoder | encryption | algorithm | strength | rule | requirement
              | prompt | input | format | prefix | pattern | regex | version | provider | method | mode | command
              | label | hint | fingerprint | min | max | auth | authentication | validation | protected ) s? (?![a-z])
          | [_.-]? (?i: reset | change ) (?![a-z]) | \ reset (?!\ to) )""",
    re.VERBOSE,
)


def cues(text: str) -> Iterator[Cue]:
    """The cues of a text, in order. "Public key" is none, and "token file" only tells the topic."""
    for cue in _CUES.mentions(text):
        if cue.meaning is not Kind.PASSWORD and _IS_QUALIFIED.search(text, max(0, cue.start - 14), cue.start):
            continue
        if cue.meaning not in (Kind.LOGIN, Kind.KEY) and _NAMES_ANOTHER_THING.match(text, cue.end):
            yield cue._replace(meaning=Kind.TOPIC)
        else:
            yield cue

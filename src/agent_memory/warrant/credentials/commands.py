"""Passwords that only their place in a command or a call gives away, such as `mysql -p…` or `echo … | sudo -S`."""

import re
from collections.abc import Iterator

from agent_memory.warrant.credentials.shapes import Shape, shape_of
from agent_memory.warrant.finding import Finding
from agent_memory.warrant.vocabulary import Vocabulary

_VALUE = r"""(?P<quote>["']?) (?P<value> (?<=["']) [^"'\n]{1,200} (?=["']) | [^\s"'`|;]{1,200} )"""
_ARGUMENTS = r"[^\n|;`]{0,200}?"


def _after(lead: str) -> re.Pattern[str]:
    return re.compile(rf"{lead} {_VALUE}", re.VERBOSE)


def _option(name: str) -> re.Pattern[str]:
    return _after(rf"(?=[ ]) {_ARGUMENTS} [ ] {name}")


# For each place that a password can have, the programs and calls that take it there.
_TAKEN_BY = Vocabulary(
    {
        _option("-p"): "mysql, mysqldump, mysqladmin, mariadb, 7z, 7za, rar, unrar",
        _option("-p [ ]?"): """sshpass, mongo, mongosh, mongodump, mongorestore, docker login, podman login, az login,
            oc login, registry login, cqlsh, cypher shell, rdesktop""",
        _option("-P [ ]?"): "sqlcmd, bcp, ipmitool, zip, unzip, mosquitto pub, mosquitto sub",
        _option("-a [ ]"): "redis cli, valkey cli",
        _option("-w [ ]"): "ldapsearch, ldapadd, ldapmodify, ldapwhoami",
        _option("-[cAX] [ ]"): "snmpwalk, snmpget",
        _option("-k [ ]"): "openssl enc",
        _option("pass:"): "openssl",
        _option("-[PN] [ ]"): "ssh keygen",
        _option("-(?:store|key)pass [ ]"): "keytool, jarsigner",
        _after(r"[ ] [\w.-]{1,40} [ ] (?= \S{1,80} [ ] /add )"): "net user",
        _after(r"[ ] \S{1,80} \s{1,9} login [ ] \S{1,80} \s{1,9} password [ ]"): "machine",
        _option("/p:"): "xfreerdp",
        _option(r"""(?:-u|--user) [ ]? ["']? [^\s:]{1,80} :"""): "curl",
        _option(r"""-[uU] [ ]? ["']? [^\s%,]{1,80} [%,]"""): "smbclient, rpcclient, lftp",
        _option(r"/user:\S{1,80} [ ]"): "net use",
        _after(r"[ ] -\w{0,4}b\w{0,4} (?: [ ] -\w{1,4} )* (?: [ ] [^\s|>]{1,200} ){1,2} [ ]"): "htpasswd",
        _after(r"""[ ] (?: "[^"\n]{1,80}" | \S{1,80} ) [ ]"""): "wpa passphrase, rabbitmqctl add user",
        _after(r"[ ] (?: -String [ ] )? (?=[\"'])"): "convertto securestring",
        _option(r"(?i: identified [ ] (?: with [ ] \w{1,40} [ ] )? by ) [ ]"): "create user, alter user, grant",
        _after(r"[ ]"): "snmp server community, requirepass, masterauth, enable secret",
        _after(r"[ ] [\w.$]{1,80} / (?= \S{1,200} @ )"): "sqlplus",
        _after(r"""[ ]? =? [ ]? \( ["'] [^"'\n]{1,80} ["'] , [ ]? (?=["'])"""): "auth, login, authenticate, credential",
        _after(r"""\( [^,\n]{1,200} , [ ]? ["'] [^"'\n]{1,80} ["'] , [ ]? (?=["'])"""): "get connection, pdo, mysqli",
    }
)
_PIPED = re.compile(
    rf"""(?: echo | printf ) [ ] (?: -[ne] [ ] | ["']%s(?:\\n)?["'] [ ] )? (?: ["']? [a-z]{{1,32}} : )? {_VALUE} ["']?
         [ ]? \| {_ARGUMENTS}
         (?: sudo [ ] (?:-\w[ ])? -k?S | passwd | -stdin | kinit | cryptsetup | --passphrase-fd )""",
    re.VERBOSE,
)
_PGPASS_LINE = re.compile(r":(?:543\d|6432|\*):[\w*-]{1,64}:[\w.*-]{1,64}:(?P<value>[^\s`]{1,200})")


def passwords(text: str) -> Iterator[Finding]:
    placed = (command.meaning.match(text, command.end) for command in _TAKEN_BY.mentions(text))
    piped = _PIPED.finditer(text) if "|" in text and ("echo" in text or "printf" in text) else ()
    for match in (*placed, *piped, *_PGPASS_LINE.finditer(text)):
        if match and shape_of(match["value"]) not in Shape.FEW_DIGITS:
            yield Finding("stated-secret", *match.span("value"))

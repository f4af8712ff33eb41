"""Finds a marking in a language other than English.

A clause counts if it speaks of secrecy or forbids telling, and either points at the note or has no subject matter of
its own. So "Bitte nicht weitergeben" counts, and "Passwörter nicht weitergeben" does not.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent_memory.warrant.markings.vocabulary import is_technical
from agent_memory.warrant.phrases import has, one_of, words, words_of

_LONGEST_CLAUSE = 120
_CLAUSE = re.compile(r"[^\n.,:;!?()\[\]|/—–。、【】「」]+")


@dataclass(frozen=True, slots=True)
class _Language:
    """Each field is a comma-separated list of phrases."""

    secret: str
    tell: str
    negation: str
    this: str
    """The words by which a note speaks of itself."""
    small: str
    """The other words of a clause that has no subject matter."""

    def rule(self, clause: str, its_words: list[str]) -> str | None:
        is_negated = has(one_of(self.negation), clause)
        if not has(one_of(self.tell if is_negated else self.secret), clause):
            return None
        own = words_of(self.secret, self.tell, self.negation, self.this, self.small)
        if own.issuperset(its_words) or (has(one_of(self.this), clause) and not _is_about_code(clause)):
            return "never-publish" if is_negated else "private-label"
        return None


_LANGUAGES = (
    _Language(  # German
        """vertraulich, geheim, geheimhalten, unter uns, im vertrauen, internen gebrauch, dienstgebrauch,
        verschlusssache, für dich behalten""",
        """weitergeben, weitergabe, weiterleiten, weitersagen, weitererzählen, weitergegeben, teilen, geteilt,
        erzählen, verraten, verbreiten, außen""",
        "nicht, niemandem, keine, keinesfalls, niemals",
        "diese (notiz | information | informationen | info), dieses dokument, dies, das (ist | bleibt | hier), davon",
        """bitte streng absolut nur für den zur an dritte andere mit dem das team kunden und ist sind bleibt noch
        nach extern intern behandeln zu halten darf werden bestimmt persönlich alles""",
    ),
    _Language(  # French
        """confidentiel, confidentielle, confidentiels, confidentielles, entre nous, usage interne,
        diffusion restreinte, pour toi""",
        """diffuser, diffusez, diffusée?, partager, partagez?, partagée?, divulguer, divulguez, dis, dites,
        transmettre, transférer, communiquer, parler, parlez?, ébruiter, répéter""",
        "pas, personne, jamais",
        "cette (note | information | info), ces informations, ce document, ceci, cela, ça, c'est",
        """merci que de ne n'en en le la à a strictement très est sont reste rester doit être garder document note
        uniquement svp dehors hors l'équipe avec et l'extérieur externe""",
    ),
    _Language(  # Spanish
        "confidencial, entre nosotros, uso interno, en confianza, en secreto",
        """compartir, compartirlo, compartas, comparta, compartirse, divulgar, divulgues, difundir, difundas,
        reenviar, digas, cuentes, comentar, comentes""",
        "no, nadie, nunca, prohibido",
        "esta (nota | información), este documento, esto",
        """por favor estrictamente altamente muy es que quede le les pero queda solo sólo para de documento nota
        información lo se a con fuera del equipo terceros y debe nada todavía aún""",
    ),
    _Language(  # Portuguese
        "confidencial, sigiloso, sigilosa, entre nós, uso interno, em sigilo",
        """compartilhar, compartilhe, partilhar, partilhe, divulgar, divulgue, repassar, repasse, conte, comente,
        comentar""",
        "não, ninguém, nunca",
        "esta (nota | informação), este documento, isto, isso",
        """por favor estritamente altamente é fica apenas somente para de documento informação assunto com a fora
        da equipe equipa terceiros e manter ainda""",
    ),
    _Language(  # Italian
        "riservato, riservata, confidenziale, tra noi, uso interno",
        "divulgare, condividere, diffondere, inoltrare, dirlo, parlarne",
        "non, nessuno",
        "questa (nota | informazione), queste informazioni, questo documento",
        """per favore si prega di da strettamente è resta solo a ad con documento nota e fuori dal team all'esterno
        terzi""",
    ),
    _Language(  # Dutch
        "vertrouwelijk, geheim, tussen ons, onder ons, intern gebruik",
        "delen, deel, doorsturen, verspreiden, doorvertellen, vertellen",
        "niet, niemand, nooit",
        "dit, deze (notitie | informatie)",
        """graag aub alsjeblieft strikt is blijft alleen voor met aan anderen derden buiten het team en verder nog
        behandelen""",
    ),
    _Language(  # Swedish, Danish and Norwegian
        "konfidentiellt?, hemligt, fortroligt?, konfidensielt",
        "dela, delas, deles, sprid, sprida, spridas, videresendes",
        "inte, ej, ikke",
        "detta, det här, dette",
        "strikt strengt är er får må vidare videre med någon utanför teamet",
    ),
    _Language(  # Polish
        "poufne, poufna, poufny, tajne, między nami, użytku wewnętrznego",
        "udostępniać, udostępniaj, rozpowszechniać, przekazywać, mów",
        "nie, nikomu",
        "ta notatka, tej notatki, tego",
        "proszę ściśle to jest tylko do dalej poza zespół zespołem informacja dokument",
    ),
    _Language(  # Russian and Ukrainian
        "конфиденциально, секретно, между нами, служебного пользования, конфіденційно",
        """распространения, распространять, разглашать, передавать, пересылать, говори, говорить, рассказывай,
        рассказывать, делиться, поширювати""",
        "не, никому",
        "это, этом, этим, эту (заметку | информацию)",
        "пожалуйста строго совершенно только для об пока ни с кем третьим лицам команде",
    ),
)
_CUES = [(each, words_of(each.secret, each.tell) - words_of(each.small, "in im em no")) for each in _LANGUAGES]
_ANY_CUE = frozenset().union(*(cues for _, cues in _CUES))
_CODE_WORDS = words_of("""
    passwort passwörter schlüssel variablen? klasse methode zustand clés? passe état fonction contraseñas? claves?
    estado senhas? chaves? wachtwoord sleutel hasła пароли пароль ключи
""")

# These scripts are matched by character, since they have no spaces between words or join particles to them.
_UNSPACED = {
    "private-label": re.compile(
        "[机機绝絕]密|保密|仅限内部|僅限內部|仅供内部|内部资料|取扱注意|社内限り?|社外秘|部外秘|極秘|マル秘|内密|内緒|ここだけの話|オフレコ|대외비|기밀|극비|비밀(?=입|이|로)"
        "|^سري(?: للغاية)?$|^गोपनीय$"
    ),
    "never-publish": re.compile(
        "(?:勿|不要|不得|不可|禁止|严禁|别).{0,6}?(?:外传|外傳|外泄|转发|轉發|透露|泄露|分享|告诉|告訴|公开)"
        "|[他口][言外](?:無用|禁止|厳禁|しない)|(?:共有|転送|公開)(?:禁止|不可|しない)|言わない|漏らさない"
        "|(?:공유|유출|공개|발설|말)\\s?(?:금지|하지)"
    ),
}
_UNSPACED_THIS = re.compile(
    "此事|[此本该这這][份条个篇件]?(?:文档|文件|笔记|内容|信息|消息|事)|以[上下]内容|この(?:件|メモ|内容|情報|話|文書|資料)|本(?:件|資料|書)"
    "|이 (?:내용|문서|메모|건)"
)
_UNSPACED_SMALL = re.compile(
    "任何人|其他人|别人|他人|[严嚴]格|务必|注意|暂时|对外|团队|文件|资料|使用|参考|[请請向给和与及,的]|情報|扱い|社外|外部|誰|他の人|チーム|関係者|以外|願|"
    "[ぁ-ん]|외부|절대|아무|다른|사람|팀|문서|에게|에|도|입니다|마세요|말 것|주세요|[\\W\\d]"
)


def rules(text: str) -> Iterator[str]:
    """The rule's name for each marking in the text."""
    if text.isascii() and _ANY_CUE.isdisjoint(words(text)):
        return
    for found in _CLAUSE.finditer(text):
        if len(found[0]) > _LONGEST_CLAUSE or text.startswith("?", found.end()):
            continue
        for clause in found[0].strip(" #>-").split(" - "):
            if not _ANY_CUE.isdisjoint(its_words := words(clause)):
                spoken = (language for language, cues in _CUES if not cues.isdisjoint(its_words))
                yield from filter(None, (language.rule(clause, its_words) for language in spoken))
            if not clause.isascii():
                yield from _unspaced_rules(clause)


def _is_about_code(clause: str) -> bool:
    return is_technical(clause) or not _CODE_WORDS.isdisjoint(words(clause))


def _unspaced_rules(clause: str) -> Iterator[str]:
    matched = [rule for rule, marking in _UNSPACED.items() if marking.search(clause)]
    if not matched or re.search("不是|无需|不需|ではな|ではあり|아닙|아니", clause):
        return
    rest = clause
    for part in (*_UNSPACED.values(), _UNSPACED_SMALL):
        rest = part.sub("", rest)
    if not rest or _UNSPACED_THIS.search(clause):
        yield from matched

"""Whether a job's answer reports a failure, in the languages of Hermes' interface and a few more."""

import re
import unicodedata
from enum import StrEnum

_CHARACTERS, _LINES = 160, 4
_LOOK_AHEAD = 40  # so that the cut does not part `errors` from `: none`


class AnswerVerdict(StrEnum):
    SILENT = "silent"
    GOOD = "good"
    FAILURE = "failure"
    """In the model's words, which can mislead once."""
    DECLARED = "declared"
    """In the engine's own words."""


_DECLARED = re.compile(
    r"\W{0,4}(?:API call failed after \d+ retr|Invalid API response after \d+ retr)"
    r"|\(No response generated\)|\[CRON_FAILURE\][ \t]*(?:\n|$)"
)
_SILENT = re.compile(r"\[SILENT\].*|SILENT|NO[_ ]REPLY", re.IGNORECASE)

_TOPIC = "rate|log|report|budget|count|summary|monitor|check|handling|digest|scan|review|watch|free"
_WORDS = {
    "en": rf"fail(?:ed|ing|s)|(?:failure|error)s?(?![ -](?:{_TOPIC}))|could ?n[o']t|unable to|can(?:no|')t"
    r"|(?:was|am|is)(?: not|n't) able|timed out|permission denied|unsuccessful|aborted|traceback",
    "af": r"misluk\w*|foute?|kon nie|gefaal",
    "de": r"fehlgeschlagen\w*|fehlschlag|fehler|gescheitert|schlug\b.{1,40}?\bfehl|konnten?\b.{0,60}?\bnicht",
    "es": r"fall(?:ó|o|os|ado|aron|id[oa]s?)|errores|no (?:se )?(?:pud(?:o|e|ieron)|h[ae] podido|puede)",
    "fr": r"échecs?|échou\w+|erreurs?|impossible d\w?|n'(?:a|ai|ont) pas pu",
    "ga": r"theip|teipthe|teip|earráid\w*|níorbh fhéidir",
    "hu": r"sikertelen\w*|hib(?:a|ák|ával|át)|nem sikerült|meghiúsult",
    "id": r"gagal|kesalahan|tidak dapat",
    "it": r"fallit[aeio]|fallimento|error[ei]|non (?:è |sono )?riuscit[aeio]|impossibile",
    "pt": r"falh(?:ou|as?|aram|ado)|erros?|não (?:foi possível|consegui\w*)",
    "ru": r"ошиб(?:к\w+|ок)|не удал(?:ось|ась|ся|ись)|сбо(?:й|я|ев|ем)|неудач\w+|провал\w*",
    "tr": r"başarısız\w*|hata(?:sı|lar|yla)?|(?!bulun)\w+[ae]m[ae]d[ıi]m?",
    "uk": r"помил(?:к\w+|ок)|не вда(?:лося|лася|вся)|збій|збо(?:ю|їв)|невда\w+",
    "vi": r"thất bại|lỗi|không thể|không thành công",
}
_UNSPACED_WORDS = {
    "ar": r"فشل|خطأ|أخطاء|تعذر|تعذّر",
    "ja": r"失敗|エラー|できませんでした",
    "ko": r"실패|오류|에러|수 없",
    "zh": r"失败|错误|出错|报错|无法|未能|錯誤|出錯|無法",
}
_FAILURE = re.compile(
    rf"(?<![\w/.-])(?:{'|'.join(_WORDS.values())})(?![\w/]|\.\w)|{'|'.join(_UNSPACED_WORDS.values())}"
)

_ZERO = r"(?<!\d)(?<!\d[.,:/-])0(?![\d%]|[.,]\d)"
_NONE = (
    "no|none|not|nothing|never|zero|without|geen|sonder|kein\\w*|nichts|ohne|sin|ning[uú]n\\w*|cero|aucune?|sans|pas"
    "|gan|nincs\\w*|nem|tanpa|tidak ada|nessun\\w*|senza|sem|nenhuma?|без|нет|немає|жодн\\w+|không|بدون|دون|لا|لم"
)
_NONE_AFTER = "none|nil|geen|keine|ninguno|aucune?|nessuno|nenhuma?|nincs|nélkül|yok|нет|немає|không"
_DENIED_BEFORE = re.compile(
    rf"(?:\b(?:{_NONE})|{_ZERO})(?: (?:[\w']+ ){{0,3}}(?:[dl]')?)$|(?:[无無没沒未零]|{_ZERO} ?)[^\W\d]{{0,5}} ?$"
)
_DENIED_AFTER = re.compile(
    rf"(?:(?: \w+){{0,3}} ?[:=|]|[^\W\d]{{0,3}}[:=]?) ?\(?(?:{_ZERO}|(?:{_NONE_AFTER})\b(?! \w)|[无無](?!\w))"
    r"| (?:nélkül|yok|olmadan|bulunmadı|не (?:обнаружено|найдено|было|виявлено|знайдено|було))\b"
    r"|[^\W\d]{0,4} ?(?:なし|無し|なく|ありません|ませんでした|없)"
)
_MARKUP = re.compile(r"[*`]+|https?://\S+")


def judge(answer: str) -> AnswerVerdict:
    """Only the opening counts: further down, a digest tells of the world's failures."""
    lines = [line for line in map(str.strip, answer.splitlines()) if any(map(str.isalnum, line))]
    if not lines or _SILENT.fullmatch(lines[0]) or _SILENT.fullmatch(lines[-1]):
        return AnswerVerdict.SILENT
    if _DECLARED.match(answer.lstrip()):
        return AnswerVerdict.DECLARED
    opening = unicodedata.normalize("NFKC", _MARKUP.sub("", "\n".join(lines[:_LINES])))[: _CHARACTERS + _LOOK_AHEAD]
    text = opening.replace("İ", "i").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").lower()
    for word in _FAILURE.finditer(text):
        denied = _DENIED_BEFORE.search(text, 0, word.start()) or _DENIED_AFTER.match(text, word.end())
        if word.start() < _CHARACTERS and not denied:
            return AnswerVerdict.FAILURE
    return AnswerVerdict.GOOD

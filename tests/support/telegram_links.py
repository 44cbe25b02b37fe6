"""The words that Telegram makes tappable unasked. Where its exact rule is unknown, this errs towards a link.

assert list(find_links("see run.py")) == [("url", 4, 10)]
"""

import re

# Every two-letter ending counts as a country's. These are the longer ones that names are likely to end in.
_ENDINGS = (
    "com|org|net|edu|gov|int|mil|info|biz|name|pro|app|dev|prod|zip|mov|run|bot|build|cloud|data|email|events|fail|"
    "help|host|inc|java|link|live|map|media|new|news|one|online|page|report|review|save|search|services|shop|site|"
    "space|store|stream|studio|systems|team|tech|today|tools|top|watch|web|work|world|xyz"
)
_LABEL = r"[\w~\u200c\u200d-]{1,63}"
_HOST = rf"(?:{_LABEL}\.){{1,16}}(?i:[a-z]{{2}}|{_ENDINGS})(?![\w-])"
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_ADDRESS = rf"(?:{_OCTET}\.){{3}}{_OCTET}(?!\w|\.[0-9])"
_PATTERNS = {
    "email": rf"(?<![\w.+-])[\w.+-]{{1,64}}@{_HOST}",
    "url": rf"(?i:https?|ftp|tg|ton)://\S+|(?<![\w-])(?:{_HOST}|(?<!\.){_ADDRESS})(?::[0-9]+)?(?:/\S*)?",
    "mention": r"(?<!\w)@[A-Za-z0-9_]{3,32}(?!\w)",
    "bot_command": r"(?<![\w/<>])/[A-Za-z0-9_]{1,64}(?:@[A-Za-z0-9_]{3,32})?(?![\w/<>])",
    "hashtag": r"(?<!\w)#[\d_]*[^\W\d_]\w*",
    "cashtag": r"(?<![\w$])\$[A-Z]{1,8}(?![\w$])",
    "bank_card_number": r"(?<![\w.,+-])[0-9](?:[ -]?[0-9]){12,18}(?![\w-])",
}
_LINK = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))


def find_links(text):
    for match in _LINK.finditer(text):
        if match.lastgroup != "bank_card_number" or _passes_luhn(match[0]):
            yield match.lastgroup, match.start(), match.end()


def _passes_luhn(number):
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0

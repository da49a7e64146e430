"""The ready-made rules: email addresses, URLs, phone numbers, IP addresses, IBANs and cards.

Each is a function from a text to the character offsets of its matches, which may overlap. All
repetition in the patterns is bounded or possessive, so the time is linear in the text's length.
"""

import ipaddress
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from ..writing_systems import UNSPACED

Offsets = tuple[int, int]

# A letter or digit that would continue a match. Chinese, Japanese, Korean and Thai letters do not,
# as they are written directly next to an address or a number.
_W = rf"[^\W_{UNSPACED}\p{{Hangul}}]"
_EMAIL = (
    rf"(?<!{_W}|_)(?:{_W}|_)++(?:(?:\.|['%+-]++)(?:{_W}|_)++){{0,20}}[+-]*+"
    rf"@(?:{_W}(?:{_W}|-){{0,62}}+\.){{1,10}}(?:xn--[a-z0-9-]++|(?:(?!\d){_W}){{2,}}+)"
)
# Brackets count only in pairs, and punctuation at the end belongs to the sentence.
_URL_CHAR = r"""[^\s<>"()\[\]{}|“”«»\u3000-\u303f\uff01-\uff0f]"""
_URL = (
    rf"(?i)(?:(?:https?|ftps?)://|(?<!{_W})www\.)"
    rf"(?:{_URL_CHAR}|\({_URL_CHAR}{{0,200}}+\)|\[{_URL_CHAR}{{0,200}}+\])+(?<![.,;:!?'’*`])"
)
_IPV4 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
_IP = (
    rf"(?i)(?<!{_W}|\d\.)(?=[:a-f]{{0,38}}+[0-9])"  # With no digit, "Face::add" is likelier code.
    rf"(?:{_IPV4}|(?:[0-9a-f]{{0,4}}:){{2,7}}(?:{_IPV4}|[0-9a-f]{{0,4}}))(?!{_W}|\.\d)"
)
_IBAN = rf"(?<!{_W})[A-Za-z]{{2}}[0-9]{{2}}(?:[\s-]?[A-Za-z0-9]){{11,30}}"
_CARD = (
    rf"(?<!{_W}|\d\.)(?=2[2-7]|[3-6])"
    r"(?:[0-9]{13,19}|[0-9]{4}[\s-][0-9]{4,6}(?:[\s-][0-9]{1,5}){1,3})"
)
# Seven or more digits with little between them. `phonenumbers` is too slow to be given all text.
_PHONE_CANDIDATE = r"[+(]{0,2}\d(?:[\s()./\p{Pd}]{0,3}\d){6,}+"
_ROOM_FOR_EXTENSION = 16

# Where a phone number with no country code is taken to be from, by the pipeline's language.
_REGIONS = {
    "ca": "ES", "cs": "CZ", "da": "DK", "de": "DE AT CH", "el": "GR", "en": "US GB", "es": "ES",
    "fi": "FI", "fr": "FR", "he": "IL", "hi": "IN", "hr": "HR", "hu": "HU", "id": "ID", "it": "IT",
    "ja": "JP", "ko": "KR", "lt": "LT", "mk": "MK", "nb": "NO", "nl": "NL", "pl": "PL",
    "pt": "PT BR", "ro": "RO", "ru": "RU", "sl": "SI", "sv": "SE", "th": "TH", "tr": "TR",
    "uk": "UA", "vi": "VN", "zh": "CN",
}  # fmt: skip


@cache
def _compiled(pattern: str) -> Any:
    import regex

    return regex.compile(pattern)


def _find_pattern(pattern: str, text: str) -> Iterator[Offsets]:
    return (match.span() for match in _compiled(pattern).finditer(text))


def _find_checked(pattern: str, is_valid: Callable[[str], bool], text: str) -> Iterator[Offsets]:
    """The longest valid start of each match, since one may run on into the next word or number."""
    word_end = _compiled(rf"(?r)(?<=[^\s-])(?!{_W})")  # (?r) searches backwards.
    for match in _compiled(pattern).finditer(text, overlapped=True):
        start, end = match.span()
        ends = (found.end() for found in word_end.finditer(text, start + 1, end + 1))
        if stop := next((at for at in ends if at <= end and is_valid(text[start:at])), None):
            yield start, stop


def _is_ip(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _is_iban(text: str) -> bool:
    from stdnum import iban

    return iban.is_valid("".join(text.split()), check_country=False)


def _is_card(text: str) -> bool:
    from stdnum import luhn

    digits = "".join(filter(str.isdigit, text))
    return len(digits) in (13, 14, 15, 16, 19) and luhn.is_valid(digits)


def find_phones(text: str, regions: Sequence[str] = ()) -> Iterator[Offsets]:
    """Numbers with a country code, and those without one that could be dialled in `regions`.

    A number that is not known to be in use still counts if it is written like a phone number, as
    new area codes appear all the time.
    """
    from phonenumbers import UNKNOWN_REGION, Leniency, PhoneNumberMatcher

    for start, end in _find_pattern(_PHONE_CANDIDATE, text):
        offset = max(start - 1, 0)
        window = text[offset : end + _ROOM_FOR_EXTENSION]
        for region in regions or [UNKNOWN_REGION]:
            for leniency in (Leniency.VALID, Leniency.POSSIBLE):
                for match in PhoneNumberMatcher(window, region, leniency, max_tries=len(window)):
                    is_phone = leniency == Leniency.VALID or _is_written_as_phone(match)
                    if is_phone and offset + match.start < end:
                        yield offset + match.start, offset + match.end


def _is_written_as_phone(match: Any) -> bool:
    """Whether it has a country code, or its digits are in the three or more usual groups."""
    from phonenumbers import PhoneNumberFormat, format_number

    digit_groups = _compiled(r"\d+").findall
    usual = digit_groups(format_number(match.number, PhoneNumberFormat.NATIONAL))
    is_grouped = len(usual) >= 3 and digit_groups(match.raw_string)[-len(usual) :] == usual
    return is_grouped or match.raw_string.startswith("+")


def default_regions(lang: str | None) -> tuple[str, ...]:
    """The countries whose national phone numbers are looked for in a text of this language."""
    return tuple(_REGIONS.get(lang or "", "").split())


BUILTINS: dict[str, Callable[[str], Iterator[Offsets]]] = {
    "email": partial(_find_pattern, _EMAIL),
    "url": partial(_find_pattern, _URL),
    "phone": find_phones,
    "ip": partial(_find_checked, _IP, _is_ip),
    "iban": partial(_find_checked, _IBAN, _is_iban),
    "card": partial(_find_checked, _CARD, _is_card),
}

"""The ready-made rules: email addresses, URLs, phone numbers, IP addresses, IBANs and cards.

Each is a function from a folded text (see `normalization.fold`) to the offsets of its matches,
which may overlap. Each starts with a quick search for something that all its matches have, and all
repetition is bounded or possessive, so the time is linear in the text's length.
"""

import ipaddress
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from ..writing_systems import UNSPACED
from .flattening import heaviest_flat_set

Offsets = tuple[int, int]

# Chinese, Japanese, Korean and Thai letters are written directly next to an address or a number.
_ASIAN = rf"{UNSPACED}\p{{Hangul}}"
_ASIAN_NAME = rf"(?:(?![\p{{Hiragana}}・])[{_ASIAN}]){{1,63}}+"  # Hiragana starts a particle.
_ALNUM = rf"[^\W_{_ASIAN}]"

_AT_SIGN = re.compile("@|%40|&#0?64;")
_IDEOGRAPHIC_DOT = re.compile("。(?<=[A-Za-z0-9].)(?=[A-Za-z0-9])")
_MAILBOX = (  # (?r) matches backwards, from the @.
    rf"(?r)(?:[^\W{_ASIAN}]++(?:(?:['%+-]++|[.'%+&#~-]{{1,2}})[^\W{_ASIAN}]++){{0,20}}"
    rf"|{_ASIAN_NAME}\p{{Hiragana}}{{0,8}}|\p{{Hiragana}}{{1,8}})[.+-]{{0,3}}"
)
_DOMAIN = (
    rf"(?:(?:{_ALNUM}(?:{_ALNUM}|-){{0,62}}+|[{_ASIAN}]{{1,63}}+)\.){{1,10}}"
    rf"(?:xn--[a-z0-9-]++|(?:(?!\d){_ALNUM}){{2,63}}+|(?<=[{_ASIAN}]\.){_ASIAN_NAME})"
)

_URL_HINT = re.compile(r"\.(?<=[wW]{3}\.)")
_URL_CHAR = (
    rf"""(?:[^\s<>"()\[\]{{}}|«»…\u3000-\u303f\uff01-\uff65{_ASIAN}]"""
    rf"|(?<=[/=_])(?<!//[^/]{{1,253}}/){_ASIAN_NAME}|(?<=[/.]){_ASIAN_NAME}(?=[/.]{_ALNUM}))"
)
# Brackets count only in pairs, a bar only in the query, and punctuation not at the end.
_URL_PART = (
    rf"(?:{_URL_CHAR}|\({_URL_CHAR}{{0,200}}+\)|\[{_URL_CHAR}{{0,200}}+\]|\{{\S{{0,200}}\}})"
)
_URL = (
    r"(?i)(?:(?:https?|s?ftps?|wss?):(?:\\?/){2}"  # JSON may escape a slash.
    rf"|(?<!{_ALNUM})www\.|www\.(?=[\w-]{{1,63}}\.\w))"
    rf"(?:(?![?#]){_URL_PART})+(?:[?#](?:{_URL_PART}|\|)*)?(?<![.,;:!?'*`|])"
)

_IP_HINTS = re.compile(r"\.[0-9]{1,3}\.[0-9]{1,3}\.[0-9]"), re.compile(":[0-9a-fA-F]{0,4}:")
_OCTET = "(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
# A port may follow a full stop.
_WHOLE_IPV4 = (
    r"(?<![0-9]\.)(?!0[0-9]\.|(?:[0-9]{2}\.){4}[0-9]{2}\b)"  # not a Belgian or French phone number
    r"(?![0-9]{1,2}(?:\.[0-9]{3}){0,2}\.0[0-9]{2}\.)"  # not an amount, such as 1.000.000.000
    rf"{_IPV4}(?=(?:\.[0-9]{{2,5}})?(?!\.?[0-9]))"
)
# With no digit, "Face::add" is likelier code. Pairs of hex digits are a fingerprint.
_WHOLE_IPV6 = (
    rf"(?<!\b[0-9a-f]{{1,4}}:)(?=[:a-f]{{0,38}}+[0-9])(?!(?:[0-9a-f]{{2}}:){{7}})"
    rf"(?P<v6>(?:[0-9a-f]{{0,4}}:){{2,7}}(?:{_IPV4}|[0-9a-f]{{0,4}}))"
    r"(?=(?:[.:][0-9]{2,5})?(?!\.[0-9]|:?[0-9a-f]))"
)
_IP = (
    rf"(?i)(?<!{_ALNUM})(?:{_WHOLE_IPV4}|{_WHOLE_IPV6})(?!{_ALNUM})"
    rf"|(?<![0-9]|\bv)(?=[0-9]{{2}}){_WHOLE_IPV4}"  # touching a word, and unlike a version
)

# The first check digit, after the country's code and before more digits.
_IBAN_HINT = re.compile(
    r"[0-9](?=[0-9])(?:(?<=[A-Za-z]{2}.)|(?<=[A-Za-z]{2}[\s-].))(?=(?:[^0-9]{0,16}[0-9]){9})"
)

_DIGITS = re.compile("[0-9]+")
# Seven or more digits with little between them.
_LONG_NUMBER = re.compile(r"[0-9](?:[\s()./+-]{0,3}[0-9]){6,}")
_HEX = re.compile("[0-9a-fA-F]{0,7}")

_CARD_LAYOUT = re.compile(
    r"[0-9]{12,19}|[0-9]{4}[\s-]{1,3}[0-9]{4,6}(?:[\s-]{1,3}[0-9]{1,5}){1,3}"
    r"|[0-9]{4}(?:(?:[\s-]{0,3}[0-9]{4}){3}|(?:\.[0-9]{4}){3}|(?:/[0-9]{4}){3})"
)
# Only Maestro, UnionPay and JCB have numbers of 12, 17 or 18 digits.
_CARD_DIGITS = re.compile(r"(?=2[2-7]|[3-6]|81)(?:.{13,16}|.{19})|(?=35|5[06-8]|6).{12,18}")
_EXPIRY = re.compile("(?:0[1-9]|1[0-2]|20)[0-9]{2}")

_DAY, _YEAR, _TIME = "(?:[0-2]?[0-9]|3[01])", "(?:19|20)[0-9]{2}", r"[0-2]?[0-9]\.[0-5][0-9]"
# Dates, times, ranges of either, and IP addresses. None continues a chain or a country code.
_NOT_A_PHONE = re.compile(
    r"(?=[0-9])(?<![0-9+])(?<![0-9][./])(?<!\+[0-9]{2} )(?<!\+[0-9]{3} )(?<!\(0\))"
    rf"(?:{_DAY}(\. ?|/){_DAY}\1(?:{_YEAR}|[0-9]{{2}})"
    rf"|{_DAY}[./]{_YEAR} ?- ?{_DAY}[./]{_YEAR}"
    rf"|{_YEAR}([./]){_DAY}\2{_DAY}|{_TIME} ?- ?{_TIME}|[0-2]?[0-9](?::[0-5][0-9])+"
    rf"|(?<![0-9]-)(?:{_DAY}-{_DAY}-(?:{_YEAR}|[0-9]{{2}})|{_YEAR}-{_DAY}-{_DAY}|{_YEAR}-{_YEAR})"
    rf"(?!-[0-9])|{_WHOLE_IPV4}(?:[./][0-9]+)?)(?![./]?[0-9])"
)
# A part of a long number that a phone number has either whole or not at all.
_PHONE_PART = re.compile(r"(?:\(?\+ ?)?\(?[0-9]+(?:[().-]{1,2}[0-9]+)*")
_EXTENSION = re.compile(r",? ?(?:extension|ext\.?|x|#) ?[0-9]{1,6}\b", re.IGNORECASE)
_DECIMAL = re.compile(r"[1-9][0-9]*\.[0-9]+")
_UNITS = frozenset("$£€¥%")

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


def may_match(text: str) -> bool:
    """Whether `text` has a digit, an @, a slash or a `www.`, as every built-in rule needs."""
    return any(map(text.__contains__, "0123456789@/")) or "www." in text.lower()


def _find_emails(text: str) -> Iterator[Offsets]:
    if "@" not in text and "%40" not in text and "&#" not in text:
        return
    # After a whole address, a 。 ends the sentence. Otherwise it was typed for a dot.
    forms = text, _IDEOGRAPHIC_DOT.sub(".", text)
    for at in _AT_SIGN.finditer(text):
        for form in forms:
            domain = _compiled(_DOMAIN).match(form, at.end())
            if domain and (mailbox := _compiled(_MAILBOX).match(form, 0, at.start())):
                yield mailbox.start(), domain.end()
                break


def _find_urls(text: str) -> Iterator[Offsets]:
    if "//" in text or "\\/" in text or _URL_HINT.search(text):
        yield from (match.span() for match in _compiled(_URL).finditer(text))


def _find_ips(text: str) -> Iterator[Offsets]:
    if not any(hint.search(text) for hint in _IP_HINTS):
        return
    for match in _compiled(_IP).finditer(text, overlapped=True):
        try:
            ipaddress.IPv6Address(match["v6"] or "::")
        except ValueError:
            continue
        yield match.span()


def _find_ibans(text: str) -> Iterator[Offsets]:
    for hint in _IBAN_HINT.finditer(text):
        from stdnum import iban

        start = hint.start() - (2 if text[hint.start() - 1].isalpha() else 3)
        layout = _iban_layout(text[start : start + 2].upper())
        if layout and (match := layout.match(text, start)):
            compact = "".join(filter(str.isalnum, match[0]))
            # Where a country allows letters, "euro 20 million were..." would pass 1 time in 97.
            is_mostly_digits = 2 * sum(map(str.isdigit, compact)) >= len(compact)
            if is_mostly_digits and iban.is_valid(compact, check_country=False):
                yield match.span()


@cache
def _iban_layout(country: str) -> re.Pattern | None:
    """Matches as many letters and digits as the country's IBANs have, if it has any."""
    from stdnum import numdb

    if not (fields := numdb.get("iban").info(country)[0][1].get("bban")):
        return None
    length = 4 + sum(map(int, _DIGITS.findall(fields)))
    return re.compile(rf"(?:[\s./-]{{0,3}}[A-Za-z0-9]){{{length}}}(?![0-9])")


def _find_cards(text: str) -> Iterator[Offsets]:
    text = text.replace("_", "-")  # as in a file name
    for number in _LONG_NUMBER.finditer(text):
        from stdnum import luhn

        groups = list(_DIGITS.finditer(text, *number.span()))
        candidates = {}
        for index, first in enumerate(groups):
            start, digits = first.start(), ""
            for last in groups[index : index + 5]:
                end, digits = last.end(), digits + last[0]
                if (
                    _CARD_LAYOUT.fullmatch(text, start, end)
                    and _CARD_DIGITS.fullmatch(digits)
                    and not (index and first is last and text[start - 1] == ".")  # decimals
                    and not _is_in_hash(text, start, end)
                    and luhn.is_valid(digits)
                ):
                    # Of five groups, the first four and the last four may both pass the check.
                    is_likelier = last is groups[-1] and not _EXPIRY.fullmatch(last[0])
                    candidates[start, end] = 2 * len(digits) + is_likelier
        yield from _best_first(candidates)


def _is_in_hash(text: str, start: int, end: int) -> bool:
    """Whether these digits are in a longer hexadecimal string, and not merely touch a word."""
    sides = text[max(start - 7, 0) : start][::-1], text[end : end + 7]
    return sum(len(_HEX.findall(side)[0]) for side in sides) >= 7


def _best_first(weights: dict[Offsets, int]) -> list[Offsets]:
    """The heaviest set of spans that do not overlap, and then the others that reach outside it."""
    spans = sorted(weights, key=lambda span: span[1])
    chosen = [spans[place] for place in heaviest_flat_set(spans, [weights[span] for span in spans])]
    covered = {place for span in chosen for place in range(*span)}
    return chosen + [(start, end) for start, end in spans if not {start, end - 1} <= covered]


def find_phones(text: str, regions: Sequence[str] = ()) -> Iterator[Offsets]:
    """Numbers with a country code, and those without one that could be dialled in `regions`."""
    if not _LONG_NUMBER.search(text):
        return
    text = _NOT_A_PHONE.sub(lambda match: "\0" * len(match[0]), text)
    for number in _LONG_NUMBER.finditer(text):
        # The digits may have "(+ " before them.
        nearby = _PHONE_PART.finditer(text, max(number.start() - 3, 0), number.end())
        parts = [part for part in nearby if part.end() > number.start()]
        candidates = {}
        for first in range(len(parts)):
            groups: list[str] = []
            for last in range(first, len(parts)):
                groups += _DIGITS.findall(parts[last][0])
                n_digits = sum(map(len, groups))
                if n_digits > 17:
                    break
                start, end = parts[first].start(), parts[last].end()
                if text[start] == "(" and ")" not in text[start:end]:
                    start += 1
                is_alone = first == last or last - first + 1 == len(parts)
                if (
                    n_digits >= 7
                    and (is_alone or _starts_or_looks_like_phone(text[start], groups, regions))
                    and not _is_other_number(text, start, end)
                    and _is_phone("+" in parts[first][0], groups, regions)
                ):
                    extension = _EXTENSION.match(text, end)
                    candidates[start, extension.end() if extension else end] = n_digits
        yield from _best_first(candidates)


def _is_other_number(text: str, start: int, end: int) -> bool:
    is_amount = text[start - 1 : start] in _UNITS or text[end : end + 1] in _UNITS
    return is_amount or bool(_DECIMAL.fullmatch(text, start, end)) or _is_in_hash(text, start, end)


def _starts_or_looks_like_phone(first_char: str, groups: list[str], regions: Sequence[str]) -> bool:
    """Whether to try these groups from a row of numbers, where many would be valid by chance."""
    if first_char in "+(":
        return True
    if first_char == "0":
        return min(map(len, groups)) > 1
    breaks = _breaks(groups[1:])
    return any(breaks <= usual for region in regions for usual in _usual_breaks(region))


def _breaks(groups: list[str]) -> set[int]:
    """How many digits from the number's end each group starts."""
    return set(accumulate(map(len, reversed(groups))))


@cache
def _usual_breaks(region: str) -> list[set[int]]:
    from phonenumbers import PhoneNumberType, example_number_for_type

    kinds = PhoneNumberType.FIXED_LINE, PhoneNumberType.MOBILE, PhoneNumberType.TOLL_FREE
    examples = filter(None, (example_number_for_type(region, kind) for kind in kinds))
    return [{3, 6}, *(_breaks(_usual_groups(number)) for number in examples)]


def _usual_groups(number: Any) -> list[str]:
    from phonenumbers import PhoneNumberFormat, format_number

    return _DIGITS.findall(format_number(number, PhoneNumberFormat.NATIONAL))


def _is_phone(has_plus: bool, groups: list[str], regions: Sequence[str]) -> bool:
    """Whether the number is valid, or has a possible length and is written as a phone number.

    The second kind counts because new area codes appear all the time.
    """
    import phonenumbers

    digits = "".join(groups)
    for region in [None] if has_plus else regions:
        try:
            number = phonenumbers.parse(f"+{digits}" if has_plus else digits, region)
        except phonenumbers.NumberParseException:
            continue
        if not phonenumbers.is_possible_number(number):
            continue
        usual = _usual_groups(number)
        least_groups = 2 if digits[0] == "0" and len(digits) >= 10 else 3
        if has_plus or len(usual) >= least_groups and groups[-len(usual) :] == usual:
            return True
        # Unlike `is_valid_number`, the matcher asks for the trunk prefix where one is needed.
        if phonenumbers.PhoneNumberMatcher(digits, region).has_next():
            return True
    return False


def default_regions(lang: str | None) -> tuple[str, ...]:
    """The countries whose national phone numbers are looked for in a text of this language."""
    return tuple(_REGIONS.get(lang or "", "").split())


BUILTINS: dict[str, Callable[[str], Iterator[Offsets]]] = {
    "email": _find_emails,
    "url": _find_urls,
    "phone": find_phones,
    "ip": _find_ips,
    "iban": _find_ibans,
    "card": _find_cards,
}

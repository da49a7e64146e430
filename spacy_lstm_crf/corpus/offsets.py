"""What a file's offsets count, and their conversion to positions in a string.

One interpretation holds for a whole file: the one under which most spans fit their text.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from .options import ENDS
from .records import AnnotatedText, Annotation, Reading
from .spacing import is_unspaced_script, spaces_between

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")  # two units each in UTF-16
_IN_WORD = re.compile(r"[^\W\u0e00-\U0010ffff]{2}")  # in the scripts that have spaces
_NO_NAME_ENDS_WITH = ",;:。、，；："


def in_code_points(
    texts: list[AnnotatedText], reading: Reading, *, usual_ends: str = "exclusive"
) -> list[AnnotatedText]:
    """The texts with offsets that count code points, and ends that are exclusive.

    `usual_ends` are those of the format, which are taken unless the other kind fits more spans.
    """
    if all(text.has_exact_offsets for text in texts):
        return texts
    units = _possible_units(texts, reading)
    ends = [reading.options.ends] if reading.options.ends else dict.fromkeys([usual_ends, *ENDS])
    versions = {(u, e): [_converted(text, u, e) for text in texts] for e in ends for u in units}
    n_fitting = {way: _count_fitting(version) for way, version in versions.items()}
    unit, end = max(versions, key=n_fitting.__getitem__)
    if len(units) > 1 and n_fitting[units[0], end] == n_fitting[units[1], end]:
        for one, other in zip(versions[units[0], end], versions[units[1], end], strict=True):
            if one != other:
                cause = "offsets after an emoji fit equally as code points and as UTF-16 units."
                raise reading.error(one.line, f"{cause} Pass --offsets code-points or utf-16.")
    reading.guesses.append(f"offsets in {unit}, {end} ends")
    return versions[unit, end]


def _possible_units(texts: list[AnnotatedText], reading: Reading) -> list[str]:
    """Offsets count tokens if most lie within a record's tokens, and most do not fit its text."""
    if unit := reading.options.offsets:
        if unit == "tokens" and not all(text.tokens for text in texts):
            raise reading.error(None, "--offsets tokens needs a list of tokens in each record.")
        return [unit]
    n_spans = sum(len(text.annotations) for text in texts)
    with_tokens = [(text, len(text.tokens.words)) for text in texts if text.tokens]
    n_within = sum(s.fragments[-1][1] <= n for text, n in with_tokens for s in text.annotations)
    n_fitting = _count_fitting([replace(text, tokens=None) for text in texts])
    if all(text.tokens and not text.text for text in texts) or (
        n_within > 0.9 * n_spans and 2 * n_fitting < n_spans
    ):
        return ["tokens"]
    has_emoji = any(_ASTRAL.search(text.text) for text in texts)
    return ["code-points", "utf-16"] if has_emoji else ["code-points"]


def _converted(text: AnnotatedText, unit: str, ends: str) -> AnnotatedText:
    """The text as it is meant, if its offsets count `unit` and have this kind of `ends`."""
    if text.has_exact_offsets:
        return text
    if ends == "inclusive":
        text = _moved(text, lambda start, end: (start, end + 1))
    if text.tokens and (unit == "tokens" or not text.text):
        return from_token_spans(text)
    text = replace(text, tokens=None)
    if unit == "utf-16":
        wide = [match.start() + i for i, match in enumerate(_ASTRAL.finditer(text.text))]
        text = _without_units(text, wide)
    return _as_annotated(text)


def from_token_spans(text: AnnotatedText) -> AnnotatedText:
    """The text that its tokens spell, with offsets that count its characters."""
    assert text.tokens
    words = text.tokens.words
    spaces = text.tokens.spaces or spaces_between(words, not is_unspaced_script(words))
    pieces = [f"{word} " if space else word for word, space in zip(words, spaces, strict=True)]
    starts = [0, *accumulate(map(len, pieces))]

    def move(first: int, end: int) -> tuple[int, int]:
        if not 0 <= first < end <= len(pieces):
            return starts[-1] + 1, starts[-1] + 1  # to be reported as out of range
        return starts[first], starts[end - 1] + len(words[end - 1])

    return replace(
        _moved(text, move), text="".join(pieces), tokens=replace(text.tokens, spaces=spaces)
    )


def _count_fitting(texts: list[AnnotatedText]) -> int:
    return sum(_fits(text, span) for text in texts for span in text.annotations)


def _fits(annotated: AnnotatedText, span: Annotation) -> bool:
    """Whether a span has the words that it quotes, or else begins and ends as a name could."""
    text, start, end = annotated.text, span.fragments[0][0], span.fragments[-1][1]
    if not 0 <= start < end <= len(text) or text[start].isspace() or text[end - 1].isspace():
        return False
    if span.quoted or annotated.tokens:
        return matches_quote(text, span)
    cuts_word = any(_IN_WORD.fullmatch(text, edge - 1, edge + 1) for edge in (start, end) if edge)
    return not cuts_word and text[end - 1] not in _NO_NAME_ENDS_WITH


def matches_quote(text: str, annotation: Annotation) -> bool:
    """Tools differ in how they write the whitespace in a span's text, so that is ignored."""
    if not annotation.quoted:
        return True
    found = "".join("".join(text[start:end] for start, end in annotation.fragments).split())
    written = (annotation.quoted, annotation.quoted.replace("\\n", ""))
    return any(found == "".join(quoted.split()) for quoted in written)


def _as_annotated(text: AnnotatedText) -> AnnotatedText:
    """Git and editors change line ends and byte-order marks after the offsets were counted.

    Where spans quote their text, that tells which the offsets counted.
    """
    spans = text.annotations
    if not all(span.quoted for span in spans) or all(
        matches_quote(text.text, span) for span in spans
    ):
        return text
    unix = replace(text, text=re.sub(r"\r\r?\n", "\n", text.text))
    returns = [match.start() + i for i, match in enumerate(re.finditer("\n", unix.text))]
    candidates = [text, unix, _without_units(unix, returns)]
    candidates += [_without_units(one, [0]) for one in candidates]
    return max(candidates, key=lambda one: sum(matches_quote(one.text, s) for s in one.annotations))


def _without_units(text: AnnotatedText, extra: list[int]) -> AnnotatedText:
    """Move offsets back by one for each of the units at `extra` that comes before them."""
    return _moved(text, lambda i, j: (i - bisect_left(extra, i), j - bisect_left(extra, j)))


def _moved(text: AnnotatedText, move: Callable[[int, int], tuple[int, int]]) -> AnnotatedText:
    moved = [replace(a, fragments=[move(*each) for each in a.fragments]) for a in text.annotations]
    return replace(text, annotations=moved)

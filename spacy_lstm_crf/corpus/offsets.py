"""Finding out what a file's offsets count, and converting them to positions in a string."""

import re
from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate

from .records import AnnotatedText, Annotation, Reading
from .spacing import spaces_between

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")  # two units each in UTF-16
_IN_WORD = re.compile(r"[^\W\u0e00-\U0010ffff]{2}")  # in the scripts that have spaces


def in_code_points(texts: list[AnnotatedText], reading: Reading) -> list[AnnotatedText]:
    """The texts with offsets that count code points, and ends that are exclusive."""
    unsure = [text for text in texts if not text.has_exact_offsets]
    if len(unsure) < len(texts) and not any(text.annotations for text in unsure):
        return texts
    converted = iter(_convert_offsets(unsure, reading))
    return [text if text.has_exact_offsets else next(converted) for text in texts]


def _convert_offsets(texts: list[AnnotatedText], reading: Reading) -> list[AnnotatedText]:
    """The unit and the kind of end are decided once for a file, by which makes its spans fit."""
    options = reading.options
    listed = [text for text in texts if text.tokens]
    if options.offsets == "tokens" and len(listed) < len(texts):
        line = next(text.line for text in texts if not text.tokens)
        raise reading.error(line, "--offsets tokens needs a list of tokens in each record.")
    if options.offsets == "tokens" or (not options.offsets and _count_tokens(listed)):
        inclusive = options.ends == "inclusive" if options.ends else _ends_in_last_token(listed)
        reading.guesses.append("offsets in tokens" + ", with inclusive ends" * inclusive)
        return [from_token_spans(t, inclusive=inclusive) if t.tokens else t for t in texts]
    for text in listed:
        if text.tokens and text.is_joined:
            text.tokens.spaces = [True] * (len(text.tokens.words) - 1) + [False]
        else:
            text.tokens = None
    longer = [_with_longer_spans(text) for text in texts]
    inclusive = options.ends == "inclusive" if options.ends else _fit_better(longer, texts)
    texts = _in_one_unit(longer if inclusive else texts, reading)
    reading.guesses += ["with inclusive ends"] * inclusive
    return texts


def from_token_spans(text: AnnotatedText, *, inclusive: bool) -> AnnotatedText:
    """The text that its tokens spell, with offsets that count its characters."""
    assert text.tokens
    tokens = replace(text.tokens, spaces=text.tokens.spaces or spaces_between(text.tokens.words))
    pieces = [word + " " * space for word, space in zip(tokens.words, tokens.spaces, strict=True)]
    starts = [0, *accumulate(map(len, pieces))]

    def move(first: int, end: int) -> tuple[int, int]:
        last = end + inclusive - 1
        if not 0 <= first <= last < len(pieces):
            return starts[-1] + 1, starts[-1] + 1  # to be reported as out of range
        return starts[first], starts[last] + len(tokens.words[last])

    moved = [replace(a, fragments=[move(*each) for each in a.fragments]) for a in text.annotations]
    return replace(text, text="".join(pieces), annotations=moved, tokens=tokens, is_joined=True)


def _count_tokens(texts: list[AnnotatedText]) -> bool:
    """Whether offsets count tokens: they stay within their number, and fit no given text."""
    spans = [(text, span) for text in texts for span in text.annotations]
    n_within = sum(s.fragments[-1][1] <= len(t.tokens.words) for t, s in spans if t.tokens)
    n_sound = sum(_is_sound(text.text, span) for text, span in spans if not text.is_joined)
    return n_within > 0.9 * len(spans) and 2 * n_sound < len(spans)


def _ends_in_last_token(texts: list[AnnotatedText]) -> bool:
    """Only an inclusive end can equal its start, and only an exclusive one the number of tokens."""
    votes = 0
    for text in texts:
        words = text.tokens.words if text.tokens else []
        for span in text.annotations:
            start, end = span.fragments[0][0], span.fragments[-1][1]
            votes += (start == end) - (end == len(words))
            if quoted := "".join((span.quoted or "").split()):
                votes += (quoted == "".join(words[start : end + 1])) - (
                    quoted == "".join(words[start:end])
                )
    return votes > 0 if votes else texts[0].ends_inclusive


def _with_longer_spans(text: AnnotatedText) -> AnnotatedText:
    longer = [replace(a, fragments=[(i, j + 1) for i, j in a.fragments]) for a in text.annotations]
    return replace(text, annotations=longer)


def _fit_better(longer: list[AnnotatedText], texts: list[AnnotatedText]) -> bool:
    """Whether inclusive ends fit better. Without spaces few spans can tell, so a few suffice."""
    verdicts = [
        _is_sound(text.text, long) - _is_sound(text.text, short)
        for text, other in zip(texts, longer, strict=True)
        for short, long in zip(text.annotations, other.annotations, strict=True)
    ]
    n_for, n_against = verdicts.count(1), verdicts.count(-1)
    n_spaced = sum(" " in text.text for text in texts)
    enough = 2 * n_for > len(verdicts) or (n_for >= 3 and 2 * n_spaced < len(texts))
    return enough and n_for > 3 * n_against


def _is_sound(text: str, span: Annotation) -> bool:
    """Whether it has the words that it quotes, or else begins and ends as a name could."""
    start, end = span.fragments[0][0], span.fragments[-1][1]
    if not 0 <= start < end <= len(text) or text[start].isspace() or text[end - 1].isspace():
        return False
    if span.quoted:
        return matches_quote(text, span)
    cuts_word = any(_IN_WORD.fullmatch(text, edge - 1, edge + 1) for edge in (start, end) if edge)
    return not cuts_word and text[end - 1].isalnum()


def _in_one_unit(texts: list[AnnotatedText], reading: Reading) -> list[AnnotatedText]:
    converted = [_from_utf16(text) for text in texts]
    unit = reading.options.offsets
    if unit is None:
        differing = [(a, b) for a, b in zip(texts, converted, strict=True) if a != b]
        gain = sum(_fit(_best_text(b)) - _fit(_best_text(a)) for a, b in differing)
        gain = gain or sum(_fit(b) - _fit(a) for a, b in differing)
        if differing and gain == 0:
            pairs = zip(differing[0][0].annotations, differing[0][1].annotations, strict=True)
            raise reading.error(
                next(a.line for a, b in pairs if a != b),
                "offsets after an emoji fit equally as code points and as UTF-16 units. "
                "Pass --offsets code-points or --offsets utf-16.",
            )
        unit = "utf-16" if gain > 0 else "code-points"
    reading.guesses.append(f"offsets in {'UTF-16 units' if unit == 'utf-16' else 'code points'}")
    return [_best_text(text) for text in (converted if unit == "utf-16" else texts)]


def matches_quote(text: str, annotation: Annotation) -> bool:
    """Tools differ in how they write the whitespace in a span's text, so that is ignored."""
    if not annotation.quoted:
        return True
    found = "".join("".join(text[start:end] for start, end in annotation.fragments).split())
    written = (annotation.quoted, annotation.quoted.replace("\\n", ""))
    return any(found == "".join(quoted.split()) for quoted in written)


def _from_utf16(text: AnnotatedText) -> AnnotatedText:
    wide = [match.start() + i for i, match in enumerate(_ASTRAL.finditer(text.text))]
    return _without_units(text, wide) if wide else text


def _without_units(text: AnnotatedText, extra: list[int]) -> AnnotatedText:
    """Move offsets back by one for each of the units at `extra` that comes before them."""

    def move(annotation: Annotation) -> Annotation:
        fragments = [
            (start - bisect_left(extra, start), end - bisect_left(extra, end))
            for start, end in annotation.fragments
        ]
        return replace(annotation, fragments=fragments)

    return replace(text, annotations=[move(annotation) for annotation in text.annotations])


def _best_text(text: AnnotatedText) -> AnnotatedText:
    """Git and editors change line ends and byte-order marks after the offsets were counted.

    Where spans quote their text, that tells which the offsets counted.
    """
    spans = text.annotations
    if (
        text.tokens
        or not all(span.quoted for span in spans)
        or all(matches_quote(text.text, s) for s in spans)
    ):
        return text
    unix = replace(text, text=re.sub(r"\r\r?\n", "\n", text.text))
    returns = [match.start() + i for i, match in enumerate(re.finditer("\n", unix.text))]
    candidates = [text, unix, _without_units(unix, returns)]
    candidates += [_without_units(one, [0]) for one in candidates]
    return max(candidates, key=lambda r: sum(matches_quote(r.text, span) for span in r.annotations))


def _fit(text: AnnotatedText) -> int:
    """How well spans agree with the text they quote and with the edges of words."""
    score = 0
    for annotation in text.annotations:
        start, end = annotation.fragments[0][0], annotation.fragments[-1][1]
        if 0 <= start < end <= len(text.text):
            score += 10 * matches_quote(text.text, annotation)
            for inner, outer in ((start, start - 1), (end - 1, end)):
                neighbour = text.text[outer] if 0 <= outer < len(text.text) else " "
                if not text.text[inner].isspace():
                    score += 1 + (text.text[inner].isalnum() and not neighbour.isalnum())
    return score

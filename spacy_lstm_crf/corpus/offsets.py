"""What a file's offsets count, and turning them into positions in Python's string."""

import re
from bisect import bisect_left
from dataclasses import replace

from .records import AnnotatedText, Annotation, Reading

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")  # two units each in UTF-16


def in_code_points(texts: list[AnnotatedText], reading: Reading) -> list[AnnotatedText]:
    """The unit is one for the whole file: that by which more spans make sense."""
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
    if not all(span.quoted for span in spans) or all(matches_quote(text.text, s) for s in spans):
        return text
    unix = replace(text, text=re.sub(r"\r\r?\n", "\n", text.text))
    returns = [match.start() + i for i, match in enumerate(re.finditer("\n", unix.text))]
    rivals = [text, unix, _without_units(unix, returns)]
    rivals += [_without_units(rival, [0]) for rival in rivals]
    return max(rivals, key=lambda r: sum(matches_quote(r.text, span) for span in r.annotations))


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

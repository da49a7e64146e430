"""brat's standoff: a `.txt` with the text, and an `.ann` with the spans."""

import re
from pathlib import Path

from ..problems import quote
from ..records import AnnotatedText, Annotation, Reading

_OFFSETS = r"[0-9]{1,15} +[0-9]{1,15}"
_ENTITY = re.compile(rf"T\S*\s+(\S+)\s+({_OFFSETS}(?: *; *{_OFFSETS})*)(?:\s(.*))?")
# Relations, events, attributes, normalisations, equivalences and notes.
_OTHER = re.compile(r"[REAMN][0-9]\S*\s|[*#]")


def partner(path: Path, suffix: str) -> Path | None:
    """The file beside `path` that differs from it in having `suffix`."""
    stem = Path(path.name.removesuffix(".gz")).stem
    names = (stem + suffix, stem + suffix.upper(), f"{stem}{suffix}.gz")
    return next((found for name in names if (found := path.with_name(name)).is_file()), None)


def read_brat(text: str, lines: list[str], reading: Reading) -> AnnotatedText:
    annotations = []
    for number, line in enumerate(lines, 1):
        if match := _ENTITY.fullmatch(line.strip()):
            pairs = (fragment.split() for fragment in match[2].split(";"))
            fragments = sorted((int(start), int(end)) for start, end in pairs)
            annotations.append(Annotation(fragments, match[1], number, match[3]))
        elif line.strip() and not _OTHER.match(line.lstrip()):
            cause = f"{quote(line)} is not a brat annotation like 'T1\\tPER 0 4\\tJohn'."
            raise reading.error(number, cause)
    return AnnotatedText(text, annotations, None)

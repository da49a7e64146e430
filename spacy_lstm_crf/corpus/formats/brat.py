"""brat's standoff: a `.txt` with the text, and an `.ann` with the spans."""

import re

from ...sources.messages import quote
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label

_OFFSETS = r"[0-9]{1,15} +[0-9]{1,15}"
_ENTITY = re.compile(rf"T\S*\s+(\S+)\s+({_OFFSETS}(?: *; *{_OFFSETS})*)(?:\s(.*))?")
_EVENT = re.compile(r"\s*E\S*\s+\S+:(T\S+)")
# Relations, events, attributes, normalisations, equivalences and notes.
_OTHER = re.compile(r"[REAMN][0-9]\S*\s|[*#]")


def read_brat(text: str, lines: list[str], reading: Reading) -> AnnotatedText:
    """`text` with the entities on the `lines` of its `.ann`."""
    annotations = []
    # The word that triggers an event has a `T` line, but is no entity.
    triggers = {match[1] for line in lines if (match := _EVENT.match(line))}
    for number, line in enumerate(lines, 1):
        if (match := _ENTITY.fullmatch(line.strip())) and line.split()[0] in triggers:
            reading.left_out["event trigger"] += 1
        elif match:
            pairs = (fragment.split() for fragment in match[2].split(";"))
            fragments = sorted((int(start), int(end)) for start, end in pairs)
            annotations.append(Annotation(fragments, clean_label(match[1]), number, match[3]))
        elif line.strip() and not _OTHER.match(line.lstrip()):
            cause = f"{quote(line)} is not a brat annotation like 'T1\\tPER 0 4\\tJohn'."
            raise reading.error(number, cause)
    return AnnotatedText(text, annotations, None, opened=any(map(str.strip, lines)))

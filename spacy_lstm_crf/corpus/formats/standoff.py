"""brat and PubTator, which have a line with the offsets of each span."""

import re

from ...sources.messages import quote
from ..offsets import in_code_points
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label

_OFFSETS = r"[0-9]{1,15} +[0-9]{1,15}"
_ENTITY = re.compile(rf"T\S*\s+(\S+)\s+({_OFFSETS}(?: *; *{_OFFSETS})*)(?:\s(.*))?")
_EVENT = re.compile(r"\s*E\S*\s+\S+:(T\S+)")
# Relations, events, attributes, normalisations, equivalences and notes.
_OTHER = re.compile(r"[REAMN][0-9]\S*\s|[*#]")

_PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"(\S+)\t([0-9]{1,15})\t([0-9]{1,15})\t([^\t]*)\t([^\t]+).*")
_RELATION = re.compile(r"\S+\t[^\t\d][^\t]*\t.+")


def read_brat(text: str, lines: list[str], reading: Reading) -> list[AnnotatedText]:
    """`text` with the entities on the `lines` of its `.ann`."""
    reading.guesses.append("brat")
    found = AnnotatedText(text, [], None, opened=any(map(str.strip, lines)))
    # The word that triggers an event has a `T` line, but is no entity.
    triggers = {match[1] for line in lines if (match := _EVENT.match(line))}
    for number, line in enumerate(lines, 1):
        if (match := _ENTITY.fullmatch(line.strip())) and line.split()[0] in triggers:
            reading.left_out["event trigger"] += 1
        elif match:
            pairs = (fragment.split() for fragment in match[2].split(";"))
            fragments = sorted((int(start), int(end)) for start, end in pairs)
            found.annotations.append(Annotation(fragments, clean_label(match[1]), number, match[3]))
        elif line.strip() and not _OTHER.match(line.lstrip()):
            cause = f"{quote(line)} is not a brat annotation like 'T1\\tPER 0 4\\tJohn'."
            raise reading.error(number, cause)
    return in_code_points([found], reading)


def is_pubtator(lines: list[str]) -> bool:
    """Whether it has a title that is followed by an abstract or a mention."""
    head = "\n".join(line[:200] for line in lines[:50])
    return bool(re.search(r'(?m)^"?([^\s|]+)\|t\|.*\n+"?\1(\|a\||"?\W"?\d)', head))


def read_pubtator(lines: list[str], reading: Reading) -> list[AnnotatedText]:
    """A text for each title, with its abstract. Offsets count in the two, joined by a space."""
    reading.guesses.append("PubTator")
    texts: list[AnnotatedText] = []
    by_id: dict[str, AnnotatedText] = {}
    # A space at the end of a title counts in the offsets, unless an editor padded mentions too.
    padding = "\t " if any("\t" in line and line.endswith(" ") for line in lines) else "\t"
    for number, line in enumerate(lines, 1):
        if (match := _PASSAGE.match(line.rstrip(padding))) and not line.startswith('"'):
            name, kind, passage = match.groups()
            if kind == "t" or name not in by_id:
                by_id[name] = AnnotatedText(passage, [], number, opened=True, task=name)
                texts.append(by_id[name])
            elif passage:
                by_id[name].text += f" {passage}"
        elif (match := _MENTION.fullmatch(line.strip())) and match[1] in by_id:
            fragments = [(int(match[2]), int(match[3]))]
            mention = Annotation(fragments, clean_label(match[5]), number, match[4])
            by_id[match[1]].annotations.append(mention)
        elif line.strip() and not line.startswith("#") and not _RELATION.fullmatch(line):
            cause = (
                f"{quote(line)} is not a mention in a text above it. PubTator has lines such as "
                "'7|t|Zinc helps' and '7\\t0\\t4\\tZinc\\tDRUG', with tabs and no quoting."
            )
            raise reading.error(number, cause)
    return in_code_points(texts, reading)

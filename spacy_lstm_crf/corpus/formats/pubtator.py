"""PubTator: a title, an abstract, and a line for each mention in the two, joined by a space."""

import re

from ...sources.messages import quote
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label

_PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"(\S+)\t([0-9]{1,15})\t([0-9]{1,15})\t([^\t]*)\t([^\t]+).*")
_RELATION = re.compile(r"\S+\t[^\t\d][^\t]*\t.+")


def is_pubtator(lines: list[str]) -> bool:
    """Whether it has a title that is followed by an abstract or a mention."""
    head = "\n".join(line[:200] for line in lines[:50])
    return bool(re.search(r'(?m)^"?([^\s|]+)\|t\|.*\n+"?\1(\|a\||"?\W"?\d)', head))


def read_pubtator(lines: list[str], reading: Reading) -> list[AnnotatedText]:
    """A text for each title, with its abstract."""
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
        elif _RELATION.fullmatch(line):
            reading.left_out["relation"] += 1
        elif line.strip() and not line.startswith("#"):
            cause = (
                f"{quote(line)} is not a mention in a text above it. PubTator has lines such as "
                "'7|t|Zinc helps' and '7\\t0\\t4\\tZinc\\tDRUG', with tabs and no quoting."
            )
            raise reading.error(number, cause)
    return texts

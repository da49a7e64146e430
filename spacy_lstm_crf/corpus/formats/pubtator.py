"""PubTator: a title, an abstract, and a line for each mention in the two, joined by a space."""

import re

from ..offsets import matches_quote
from ..problems import quote
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label
from .cells import rows_of

_PASSAGE = re.compile(r'"?([^\s|]+)\|([ta])\|(.*)')
_MENTION = r'"?[^\s,;"]+"?([\t,; ])"?\d+"?\1"?\d+"?\1'


def is_pubtator(lines: list[str]) -> bool:
    kinds = [match[2] for line in lines[:50] if (match := _PASSAGE.match(line))]
    return kinds[:2] == ["t", "a"] or (
        kinds[:1] == ["t"] and any(re.match(_MENTION, line) for line in lines[:50])
    )


def read_pubtator(lines: list[str], reading: Reading) -> list[AnnotatedText]:
    reading.guesses.append("PubTator")
    texts: dict[str, AnnotatedText] = {}
    found = []
    trimmed: dict[int, str] = {}  # by the title's line: the text if an editor padded that line
    for number, (line, row) in enumerate(zip(lines, rows_of(lines, _MENTION), strict=True), 1):
        # A spreadsheet quotes a passage, and pads it with empty cells.
        is_cell = row and not any(row[1:]) and (line[0] == '"' or line[-1] in ",;")
        if match := _PASSAGE.match(row[0] if is_cell else line.rstrip("\t")):
            name, kind, passage = match.groups()
            if kind == "t" or name not in texts:
                found.append(AnnotatedText(passage, [], number, opened=True, task=name))
                texts[name] = found[-1]
            elif passage:
                trimmed[texts[name].line or 0] = f"{texts[name].text.rstrip()} {passage}"
                texts[name].text += f" {passage}"
        elif not any(row) or (line.startswith("#") and row[0] not in texts):
            continue
        elif row[0] not in texts or len(row) < 4 or (row[1].isdigit() and len(row) < 5):
            raise reading.error(number, f"{quote(line)} is not a mention in a text above it.")
        elif re.fullmatch(r"[0-9]{1,15} [0-9]{1,15}", f"{row[1]} {row[2]}"):
            text, start, end = texts[row[0]], int(row[1]), int(row[2])
            # Where spaces separate the cells, they have cut the mention up too.
            size = 1 if re.match(r"\S+[\t,;]", line) else max(1, len(text.text[start:end].split()))
            label = clean_label(row[min(3 + size, len(row) - 1)])
            text.annotations.append(
                Annotation([(start, end)], label, number, " ".join(row[3 : 3 + size]))
            )
        else:
            reading.left_out["relation"] += 1
    for text in found:
        candidates = text.text, trimmed.get(text.line or 0, text.text)
        text.text = max(
            candidates, key=lambda one: sum(matches_quote(one, a) for a in text.annotations)
        )
    return found

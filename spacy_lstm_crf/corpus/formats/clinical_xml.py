"""BioC and i2b2 XML, in which biomedical and clinical corpora are published."""

import re
from bisect import bisect_right
from itertools import accumulate
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...sources.messages import quote
from ..problems import OWN_FORMAT
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label

Lines = dict[Element, int]  # The line on which each element starts.


def is_xml(text: str) -> bool:
    """Whether `text` has the elements by which one of the two formats is known."""
    is_bioc = "<collection" in text[:2000] and "<passage" in text
    return text.lstrip().startswith("<") and (is_bioc or ("<TEXT" in text and "<TAGS" in text))


def read_xml(text: str, reading: Reading) -> list[AnnotatedText]:
    """A text for each BioC document or i2b2 record."""
    root, lines = _parse(text, reading)
    if root.tag == "collection":
        reading.guesses.append("BioC XML")
        return [_read_bioc(document, lines, reading) for document in root.iter("document")]
    records = [each for each in root.iter() if None not in (each.find("TEXT"), each.find("TAGS"))]
    if not records:
        raise reading.error(None, f"this XML is neither BioC nor i2b2's. {OWN_FORMAT}")
    reading.guesses.append("i2b2 XML")
    return [_read_i2b2(record, lines, reading) for record in records]


def _parse(text: str, reading: Reading) -> tuple[Element, Lines]:
    """Expat opens no other file or URL. Declared entities, which can expand hugely, are refused."""
    parser, builder, lines = expat.ParserCreate(), TreeBuilder(), {}
    skipped = text[: len(text) - len(text.lstrip())].count("\n")

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag, attributes)] = skipped + parser.CurrentLineNumber

    def refuse(name: str, *_: object) -> None:
        cause = f"the XML entity {quote(name)} is never resolved. Put its text in its place."
        raise reading.error(skipped + parser.CurrentLineNumber, cause)

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        cause = f"this is not valid XML: {expat.ErrorString(error.code)}."
        raise reading.error(skipped + error.lineno, cause) from None
    return builder.close(), lines


def _read_bioc(document: Element, lines: Lines, reading: Reading) -> AnnotatedText:
    """Join the passages with spaces. The file's offsets count from the document's start."""
    passages = sorted(
        (_integer(part.findtext("offset"), lines[part], reading), text)
        for part in document.iter()
        if part.tag in ("passage", "sentence") and (text := part.findtext("text"))
    ) or [(0, "")]
    offsets = [offset for offset, _ in passages]
    starts = [0, *accumulate(len(text) + 1 for _, text in passages)]

    def place(location: Element, quoted: str | None) -> tuple[int, int]:
        offset, length = (
            _integer(location.get(name), lines[location], reading) for name in ("offset", "length")
        )
        index = max(0, bisect_right(offsets, offset) - 1)
        text, start = passages[index][1], offset - offsets[index]
        if quoted and text[start : start + length] != quoted and not text.isascii():
            before = text.encode()[:start].decode(errors="ignore")  # Some tools count bytes.
            if text.startswith(quoted, len(before)):
                start, length = len(before), len(quoted)
        return starts[index] + start, starts[index] + start + length

    found = AnnotatedText(" ".join(text for _, text in passages), [], lines[document], opened=True)
    key = str(reading.options.tag_column or "type")
    for annotation in document.iter("annotation"):
        quoted = annotation.findtext("text")
        fragments = sorted(place(location, quoted) for location in annotation.iter("location"))
        infons = {infon.get("key"): infon.text for infon in annotation.iter("infon")}
        if not fragments:
            reading.left_out["annotation of a whole passage"] += 1
        elif label := clean_label(infons.get(key) or ""):
            found.annotations.append(Annotation(fragments, label, lines[annotation], quoted))
        else:
            cause = f"the annotation has no infon {quote(key)}, only {quote(list(infons))}."
            raise reading.error(lines[annotation], f"{cause} Name its label's with --tag-column.")
    return found


def _read_i2b2(record: Element, lines: Lines, reading: Reading) -> AnnotatedText:
    """A tag's label is its TYPE, or the attribute that `--tag-column` names, or else its name."""
    found = AnnotatedText(record.findtext("TEXT") or "", [], lines[record], opened=True)
    key = str(reading.options.tag_column or "type").lower()
    for tag in record.iterfind("TAGS//*"):
        attributes = {name.lower(): value for name, value in tag.items()}
        if "start" in attributes:
            pairs = [(attributes["start"], attributes.get("end", ""))]
        else:  # The annotation tool MAE writes spans="0~4,9~12".
            pairs = re.findall(r"(-?\d+)~(-?\d+)", attributes.get("spans", ""))
        line = lines[tag]
        fragments = [(_integer(a, line, reading), _integer(b, line, reading)) for a, b in pairs]
        if not fragments or fragments == [(-1, -1)]:
            reading.left_out["tag with no span"] += 1
            continue
        label = clean_label(attributes.get(key) or tag.tag)
        quoted = attributes.get("text") if len(fragments) == 1 else None
        found.annotations.append(Annotation(sorted(fragments), label, line, quoted))
    return found


def _integer(value: str | None, line: int, reading: Reading) -> int:
    try:
        return int(value or "")
    except ValueError:
        raise reading.error(line, f"an offset or a length is {quote(value)}, no number.") from None

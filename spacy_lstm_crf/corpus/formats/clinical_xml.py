"""BioC and i2b2 XML, in which biomedical and clinical corpora are published."""

import re
from bisect import bisect_right
from itertools import accumulate
from xml.etree.ElementTree import Element, ParseError, fromstring

from ...sources.messages import RecordNumber, quote
from ..offsets import in_code_points
from ..problems import OWN_FORMAT
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label


def is_xml(text: str) -> bool:
    """Whether the file has the elements by which one of the two formats is known."""
    is_bioc = "<collection" in text[:2000] and "<passage" in text
    return text.lstrip().startswith("<") and (is_bioc or ("<TEXT" in text and "<TAGS" in text))


def read_xml(text: str, reading: Reading) -> list[AnnotatedText]:
    """A text for each BioC document or i2b2 record. The parser opens no other file or URL."""
    if "<!ENTITY" in text:  # They can expand hugely.
        raise reading.error(None, "XML entities are never resolved. Put their text in their place.")
    try:
        root = fromstring(text.lstrip())
    except ParseError as error:
        raise reading.error(None, f"this is not valid XML: {error}.") from None
    if root.tag == "collection":
        name, read, records = "BioC", _read_bioc, list(root.iter("document"))
    else:
        name, read = "i2b2", _read_i2b2
        records = [one for one in root.iter() if None not in (one.find("TEXT"), one.find("TAGS"))]
    if not records:
        raise reading.error(None, f"this XML is neither BioC nor i2b2's. {OWN_FORMAT}")
    reading.guesses.append(f"{name} XML")
    texts = [
        read(record, RecordNumber(number), reading) for number, record in enumerate(records, 1)
    ]
    return in_code_points(texts, reading)


def _read_bioc(record: Element, number: int, reading: Reading) -> AnnotatedText:
    """Join the passages with spaces. The file's offsets count from the document's start."""
    passages = sorted(
        (_integer(part.findtext("offset"), number, reading), text)
        for part in record.iter()
        if part.tag in ("passage", "sentence") and (text := part.findtext("text"))
    ) or [(0, "")]
    offsets = [offset for offset, _ in passages]
    starts = [0, *accumulate(len(text) + 1 for _, text in passages)]
    found = AnnotatedText(" ".join(text for _, text in passages), [], number, opened=True)
    key = str(reading.options.tag_column or "type")
    for annotation in record.iterfind(".//annotation[location]"):
        fragments = []
        for location in annotation.iter("location"):
            offset = _integer(location.get("offset"), number, reading)
            index = max(0, bisect_right(offsets, offset) - 1)
            start = starts[index] + offset - offsets[index]
            fragments.append((start, start + _integer(location.get("length"), number, reading)))
        infons = {infon.get("key"): infon.text for infon in annotation.iter("infon")}
        if not (label := clean_label(infons.get(key) or "")):
            cause = f"an annotation has no infon {quote(key)}, only {quote(list(infons))}."
            raise reading.error(number, f"{cause} Name its label's with --tag-column.")
        quoted = annotation.findtext("text")
        found.annotations.append(Annotation(sorted(fragments), label, number, quoted))
    return found


def _read_i2b2(record: Element, number: int, reading: Reading) -> AnnotatedText:
    """A tag's label is its TYPE, or the attribute that `--tag-column` names, or else its name."""
    found = AnnotatedText(record.findtext("TEXT") or "", [], number, opened=True)
    key = str(reading.options.tag_column or "type").lower()
    for tag in record.iterfind("TAGS//*"):
        attributes = {name.lower(): value for name, value in tag.items()}
        if "start" in attributes:
            pairs = [(attributes["start"], attributes.get("end", ""))]
        else:  # The annotation tool MAE writes spans="0~4,9~12".
            pairs = re.findall(r"(-?\d+)~(-?\d+)", attributes.get("spans", ""))
        places = [(_integer(a, number, reading), _integer(b, number, reading)) for a, b in pairs]
        if places and places != [(-1, -1)]:  # Links, and tags of the whole text, have no place.
            label = clean_label(attributes.get(key) or tag.tag)
            quoted = attributes.get("text") if len(places) == 1 else None
            found.annotations.append(Annotation(sorted(places), label, number, quoted))
    return found


def _integer(value: str | None, number: int, reading: Reading) -> int:
    try:
        return int(value or "")
    except ValueError:
        raise reading.error(number, f"an offset or a length is {quote(value)}.") from None

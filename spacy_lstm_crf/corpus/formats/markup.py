"""Tags inside the text: `<PER>Ada</PER>`, `<span class="PER">Ada</span>` or `[Ada](PER)`."""

import html
import re

from ...sources.messages import quote
from ..problems import OWN_FORMAT, NoAnnotation
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label, is_labelled_tag
from .cells import most

_TAG = re.compile(r"<(/?)([^\W\d][\w.-]*)((?:\s+[\w:-]+\s*=[^<>]*)?)\s*(/?)>")
_LABEL_ATTRIBUTE = re.compile(
    r"""(?i)\s(?:data-)?(type|label|entity|category|tag|class)\s*=\s*("[^"]*"|'[^']*'|[^\s/]+)"""
)
# A link to a URL has a slash or a dot in its target, and code such as `a[i](x)` follows a name.
_LINK = re.compile(r"(?<![A-Za-z0-9_\]])\[([^\[\]]+)\]\(([^\W\d][\w-]*)\)")
_REFERENCE = re.compile(r"&#?\w+;")
_NOT_SHOWN = re.compile(r"(?is)<head\b.*?(?:</head>|\Z)|<!--.*?(?:-->|\Z)|<[?!][^<>]*>")
# These elements lay out or format text. A `span` or a `mark` may have a label in an attribute.
_LAYOUT = re.compile(
    r"(?i)html|body|div|p|br|hr|h\d|[uo]l|li|[abius]|em|strong|su[bp]|span|mark|blockquote|pre"
    r"|root|corpus|records?|doc|documents?|text|sentences?"
)


def has_markup(text: str) -> bool:
    """Whether a text has an entity marked in it."""
    tags = _TAG.findall(text)
    closed = {name for slash, name, _, _ in tags if slash}
    labelled = (name for slash, name, rest, _ in tags if not slash and _label(name, rest))
    return not closed.isdisjoint(labelled) or bool(_LINK.search(text))


def is_markup(lines: list[str]) -> bool:
    """Whether many lines have markup, and the file is not one of tokens with their tags."""
    sample = [line for line in lines if line.strip()]
    cells = (tuple(re.split(r"[\s,;]+", line.strip())) for line in sample)
    has_tags = most(cells, lambda row: "O" in row or any(map(is_labelled_tag, row)))
    return 20 * sum(map(has_markup, sample)) > len(sample) and not has_tags


def read_markup(lines: list[str], reading: Reading) -> list[AnnotatedText]:
    """A text for each line."""
    if reading.path.suffix.lower() in (".csv", ".tsv") and not has_markup(lines[0]):
        cause = "for tags inside a table's texts, pass --format markup and their --word-column."
        raise NoAnnotation(reading.path, 1, cause)
    reading.guesses.append("tags inside the text")
    shown = _NOT_SHOWN.sub(lambda match: "\n" * match[0].count("\n"), "\n".join(lines))
    filled = [
        (n, line) for n, line in enumerate(shown.split("\n"), 1) if _TAG.sub("", line).strip()
    ]
    texts = [parse_markup(line.strip(), number, reading) for number, line in filled]
    n_wrapped = sum(s.fragments == [(0, len(one.text))] for one in texts for s in one.annotations)
    if lines[0].lstrip().startswith("<?xml") and 2 * n_wrapped > len(texts):
        raise reading.error(None, f"this XML has fields, not tags inside a text. {OWN_FORMAT}")
    return texts


def parse_markup(marked: str, line: int, reading: Reading) -> AnnotatedText:
    """The text without its tags, and the entities that they mark. Tags may be nested."""
    found = AnnotatedText("", [], line, opened=True, has_exact_offsets=True)
    text, position = "", 0
    open_tags: dict[str, list[tuple[int, str | None]]] = {}
    unpaired: list[str] = []
    source = _LINK.sub(r'<span label="\2">\1</span>', marked) + "<span/>"  # It ends the last piece.
    for tag in _TAG.finditer(source):
        closes, name, attributes, _ = tag.groups()
        text += _REFERENCE.sub(lambda m: html.unescape(m[0]), source[position : tag.start()])
        if text and not closes and name.lower() in ("br", "p", "div", "li"):
            text += "\n"
        length, position = len(text), tag.end()
        stack = open_tags.setdefault(name.casefold(), [])
        if closes and stack:
            start, label = stack.pop()
            if label:
                found.annotations.append(Annotation([(start, length)], label, line))
        elif closes:
            unpaired += filter(None, [_label(name, "")])
        elif not tag[0].endswith("/>"):
            stack.append((length, _label(name, attributes)))
    unpaired += [label for stack in open_tags.values() for _, label in stack if label]
    if unpaired:
        found.complete = False
        cause = f"the tag for {quote(unpaired[0])} is not both opened and closed"
        reading.report(line, "irregular tags", cause, "all tokens in no entity train as unknown")
    found.text = text
    return found


def _label(name: str, attributes: str) -> str | None:
    """An element's label is in an attribute such as `type`, or else is its name."""
    is_layout = _LAYOUT.fullmatch(name)
    if is_layout and name.lower() not in ("span", "mark"):
        return None
    found = _LABEL_ATTRIBUTE.findall(attributes)
    values = {key.lower(): value.strip("\"'") for key, value in found}
    classes = values.pop("class", "").split()  # In class="entity PER", the last is the label.
    label = next(filter(None, [*values.values(), *classes[-1:]]), "" if is_layout else name)
    return clean_label(label) or None

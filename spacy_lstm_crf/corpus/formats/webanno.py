"""WebAnno TSV 3, as INCEpTION and WebAnno export it. Their user guide has the format."""

import re
from collections import defaultdict
from itertools import pairwise

from ...sources.fields import plain
from ...sources.messages import quote
from ..offsets import from_token_spans
from ..records import AnnotatedText, Annotation, Reading, Tokens
from ..tags import clean_label

_TOKEN = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,15})-(\d{1,15})\t")
_STACKED = re.compile(r"((?:\\.|[^\\|\[])*)(?:\[(\d+)\])?(?:\||$)")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_BUILT_IN = "de.tudarmstadt.ukp.dkpro.core.api."


def is_webanno(lines: list[str]) -> bool:
    """Whether the format's own first line is near the top."""
    return any(line.lstrip('" ').startswith("#FORMAT=WebAnno TSV 3") for line in lines[:20])


def read_webanno(lines: list[str], reading: Reading) -> list[AnnotatedText]:
    """One text, or one for each header in files that were joined."""
    reading.guesses.append("WebAnno TSV")
    starts = [i for i, line in enumerate(lines) if is_webanno([line])] or [0]
    bounds = pairwise([*starts, len(lines)])
    texts = [_read_text(lines[a:b], a + 1, reading) for a, b in bounds]
    return [text for text in texts if text]


def _read_text(lines: list[str], first: int, reading: Reading) -> AnnotatedText | None:
    column = _label_column(lines, reading)
    tokens: list[tuple[int, int, str, str]] = []
    cuts: dict[int, set[int]] = defaultdict(set)
    spans: dict[tuple[str, str | int], tuple[int, int, int]] = {}
    for number, line in enumerate(lines, first):
        if not line.strip() or line.startswith("#"):
            continue
        row = [cell.strip(" ") for cell in line.split("\t")]
        match = _TOKEN.match("\t".join(row))
        # A spreadsheet saves a quote as four, and may change the separator.
        is_whole = len(row) > (column or 2) and row[2] != '""""'
        if not (match and is_whole) or (match[2] and not tokens):
            cause = "is not a token like '1-1\\t0-3\\tAda\\tPER', with tabs and no quoting."
            raise reading.error(number, f"{quote(line)} {cause} Export the file again.")
        start, end = int(match[3]), int(match[4])
        if match[2]:  # a part of the last token, which is cut there
            cuts[len(tokens) - 1] |= {start, end}
        else:
            tokens.append((start, end, _unescaped(row[2]), match[1]))
        for label, name in _STACKED.findall(row[column]) if column else ():
            if label not in ("", "_"):
                key = label, name or number
                before = spans.get(key, (start, end, number))
                spans[key] = min(start, before[0]), max(end, before[1]), before[2]
    if not tokens:
        return None
    own, places = _cut(tokens, cuts)
    starts = {start: i for i, (start, _) in enumerate(places)}
    ends = {end: i + 1 for i, (_, end) in enumerate(places)}
    annotations = []
    for (label, _), (start, end, number) in spans.items():
        if label == "*":
            reading.report(
                number, "missing tag", "a span has no label", "its tokens train as unknown"
            )
        label = "" if label == "*" else clean_label(_unescaped(label))
        annotations.append(Annotation([(starts.get(start, -1), ends.get(end, -1))], label, number))
    return from_token_spans(AnnotatedText("", annotations, None, tokens=own))


def _cut(
    tokens: list[tuple[int, int, str, str]], cuts: dict[int, set[int]]
) -> tuple[Tokens, list[tuple[int, int]]]:
    """The words, and where each is. Offsets count UTF-16 units."""
    own = Tokens([], [], [])
    places: list[tuple[int, int]] = []
    for i, (start, end, word, sentence) in enumerate(tokens):
        if i == 0 or sentence != tokens[i - 1][3]:
            own.sentence_starts.append(len(own.words))
        units = word.encode("utf-16-le")
        for a, b in pairwise([start, *sorted(n for n in cuts[i] if start < n < end), end]):
            piece = units[2 * (a - start) : 2 * (b - start) if b < end else None]
            own.words.append(piece.decode("utf-16-le", "replace") or " ")
            places.append((a, b))
    own.spaces = [before[1] < after[0] for before, after in pairwise(places)] + [False]
    return own, places


def _label_column(lines: list[str], reading: Reading) -> int | None:
    """That of named entities, or of the user's one layer. An export omits layers that are empty."""
    features = {}  # by the layer's last name and the feature's
    column = 3
    for line in lines:
        if match := re.match(r"#T_(SP|CH|RL)=(\S*)", line):
            layer, *names = match[2].rstrip("|").split("|")
            is_own = match[1] == "SP" and (".ner." in layer or not layer.startswith(_BUILT_IN))
            for name in names or [""]:
                if is_own and name != "identifier" and "." not in name:
                    features[layer.rpartition(".")[2], name] = column
                column += 1
    choice = reading.options.tag_column
    if str(choice).isdigit():
        return int(str(choice)) - 1
    wanted = "namedentity" if choice is None else plain(str(choice))
    found = [key for key in features if wanted in map(plain, (*key, "".join(key)))]
    if choice is None:
        found = found or list(features)
        found = [key for key in found if key[1] == "value"] or found
    if len(found) > 1 or (choice is not None and not found):
        names = [".".join(key) for key in features]
        raise reading.error(
            None, f"the layers are {quote(names, 200)}. Choose one with --tag-column."
        )
    return features[found[0]] if found else None


def _unescaped(cell: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell)

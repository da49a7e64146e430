"""WebAnno TSV 3, as INCEpTION and WebAnno export it. Their user guide has the format."""

import re
from itertools import pairwise

from ...sources.fields import plain
from ...sources.messages import quote
from ..records import AnnotatedText, Annotation, Reading, Tokens
from ..tags import clean_label

_TOKEN = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,15})-(\d{1,15})\t[^\t]")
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
    texts = [_read_text(lines[a:b], a + 1, reading) for a, b in pairwise([*starts, len(lines)])]
    return [text for text in texts if text]


def _read_text(lines: list[str], first: int, reading: Reading) -> AnnotatedText | None:
    column = _label_column(lines, reading)
    text, word = "", ""
    word_start = word_end = 0  # The file's own offsets for the last token, in UTF-16 units.
    sentence_starts: dict[str, int] = {}
    edges = set()  # Where each token, and each part of one that has a span, starts and ends.
    spans: dict[tuple[str, str | int], Annotation] = {}
    for number, line in enumerate(lines, first):
        if not line.strip() or line.startswith("#"):
            continue
        row = [cell.strip(" ") for cell in line.split("\t")]
        match = _TOKEN.match("\t".join(row))
        # A spreadsheet saves a quote as four, and may change the separator.
        if not match or len(row) <= (column or 2) or row[2] == '""""':
            cause = "is not a token like '1-1\\t0-3\\tAda\\tPER', with tabs and no quoting."
            raise reading.error(number, f"{quote(line)} {cause} Export the file again.")
        if match[2]:  # This is a part of the last token, which is cut there.
            start, end = (
                len(text) - len(word) + _count_characters(word, int(offset) - word_start)
                for offset in (match[3], match[4])
            )
        else:
            if text and int(match[3]) > word_end:
                text += " "
            word, word_start, word_end = _unescaped(row[2]), int(match[3]), int(match[4])
            start, end = len(text), len(text) + len(word)
            text += word
            sentence_starts.setdefault(match[1], start)
        edges |= {start, end}
        for label, name in _STACKED.findall(row[column]) if column else ():
            if label == "*":
                cause = "a span has no label"
                reading.report(number, "missing tag", cause, "its tokens train as unknown")
            if label not in ("", "_"):
                span = Annotation(
                    [], "" if label == "*" else clean_label(_unescaped(label)), number
                )
                spans.setdefault((label, name or number), span).fragments.append((start, end))
    if not text:
        return None
    places = [(start, end) for start, end in pairwise(sorted(edges)) if text[start:end] != " "]
    spaces = [before[1] < after[0] for before, after in pairwise(places)] + [False]
    starts = set(sentence_starts.values())
    firsts = [i for i, (start, _) in enumerate(places) if start in starts]
    tokens = Tokens([text[start:end] for start, end in places], spaces, firsts)
    return AnnotatedText(text, list(spans.values()), None, tokens=tokens)


def _count_characters(word: str, n_units: int) -> int:
    return len(word.encode("utf-16-le")[: 2 * n_units].decode("utf-16-le", "ignore"))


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
        names = quote([".".join(key) for key in features], 200)
        raise reading.error(None, f"the layers are {names}. Choose one with --tag-column.")
    return features[found[0]] if found else None


def _unescaped(cell: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell)

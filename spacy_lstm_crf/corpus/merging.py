"""Merging several annotations of one text, from doccano, Prodigy or Label Studio."""

from collections import defaultdict
from dataclasses import replace

from ..sources.messages import count, quote
from .records import AnnotatedText, Annotation, LabelledRange, Reading

Copy = tuple[Reading, AnnotatedText]

# A run of texts with no spans is taken for unopened if it is at least this long, and this unlikely.
_MIN_RUN, _MIN_SHARE, _MAX_CHANCE = 5, 0.02, 0.001


def merge_copies(texts: list[Copy]) -> list[Copy]:
    """Merge each text's copies into the first. Separate tasks in one file stay separate."""
    files = defaultdict(set)
    for reading, text in texts:
        files[text.text].add(reading)
    keys = [(text.text, text.task if len(files[text.text]) == 1 else None) for _, text in texts]
    groups = defaultdict(list)
    for key, copy in zip(keys, texts, strict=True):
        groups[key].append(copy)
    merged = []
    for key, copy in zip(keys, texts, strict=True):
        if key in groups and copy is groups[key][0] and _are_copies(groups[key]):
            merged.append((copy[0], _merge(groups.pop(key))))
        elif key in groups:
            merged.append(copy)
    return merged


def without_unopened(texts: list[Copy]) -> list[Copy]:
    """Leave out what nobody seems to have looked at, which would train as having no entities."""
    if not any(text.annotations for _, text in texts):  # nothing could be learned either way
        return texts
    by_file: defaultdict[Reading, list[AnnotatedText]] = defaultdict(list)
    for reading, text in texts:
        by_file[reading].append(text)
    for reading, own in by_file.items():
        is_bare = [not (text.annotations or text.opened) for text in own]
        end = max((i + 1 for i, bare in enumerate(is_bare) if not bare), default=0)
        run = len(own) - end
        chance = ((sum(is_bare[:end]) + 1) / (end + 2)) ** run
        if own[0].line is None and run:  # a file for each text
            cause = "the text has no spans, so perhaps nobody opened it"
        elif run >= max(_MIN_RUN, _MIN_SHARE * len(own)) and chance < _MAX_CHANCE:
            cause = f"the last {count(run, 'text')} have no spans, as if annotation stopped here"
        else:
            continue
        action = f"left {'them' if run > 1 else 'it'} out. Pass --trust if there is no entity there"
        reading.report(own[end].line, "unopened text", cause, action)
        del own[end:]
    return [(reading, text) for reading, own in by_file.items() for text in own]


def _are_copies(group: list[Copy]) -> bool:
    """Within a file, a text with no id may just recur, and sentences of tokens often do."""
    first = group[0][1]
    if len(group) == 1 or not first.text:
        return False
    if first.task is not None or len({reading for reading, _ in group}) > 1:
        return True
    return not first.tokens and len({frozenset(_spans(text)) for _, text in group}) > 1


def _merge(group: list[Copy]) -> AnnotatedText:
    """Keep each span, unless as many copies have another on its words. Those become unknown."""
    reading, first = group[0]
    voters: defaultdict[LabelledRange, set[int]] = defaultdict(set)
    annotations: dict[LabelledRange, Annotation] = {}
    others = []
    for number, (own, text) in enumerate(group):
        for span, annotation in _spans(text).items():
            voters[span].add(number)
            annotations.setdefault(span, replace(annotation, reading=own))
        others += [replace(a, reading=own) for a in text.annotations if a.rejected or not a.label]
    outvoted = _outvoted(voters)
    for span in outvoted:
        annotations[span].label = ""
    if outvoted or _disagree([text for _, text in group]):
        cause = f"{quote(first.text)} has {len(group)} annotations that differ"
        action = "kept the spans of all, but any that conflict train as unknown"
        reading.report(first.line, "rival annotations", cause, action)
    reading.left_out["merged copy"] += len(group) - 1
    return replace(
        first,
        annotations=[*annotations.values(), *others],
        complete=any(text.complete for _, text in group),
        opened=any(text.opened for _, text in group),
    )


def _disagree(copies: list[AnnotatedText]) -> bool:
    """Whether copies differ. Unopened or partial ones, and passes for other labels, do not."""
    finished = [text for text in copies if text.complete and (text.opened or _spans(text))]
    distinct = {frozenset(_spans(text)) for text in finished}
    labels = [label for spans in distinct for label in {span.label for span in spans}]
    return len(labels) > len(set(labels)) if copies[0].covers_some_labels else len(distinct) > 1


def _outvoted(voters: dict[LabelledRange, set[int]]) -> set[LabelledRange]:
    """The spans that lose or tie against an overlapping one. Two in one copy do not compete."""
    outvoted = set()
    reaching: list[LabelledRange] = []
    for span in sorted(voters):
        reaching = [other for other in reaching if other.end > span.start]
        for other in (other for other in reaching if voters[other].isdisjoint(voters[span])):
            if len(voters[span]) <= len(voters[other]):
                outvoted.add(span)
            if len(voters[other]) <= len(voters[span]):
                outvoted.add(other)
        reaching.append(span)
    return outvoted


def _spans(text: AnnotatedText) -> dict[LabelledRange, Annotation]:
    """The accepted spans, by their place without any whitespace at the edges."""
    accepted = (each for each in text.annotations if each.label and not each.rejected)
    return {LabelledRange(*each.trimmed(text.text), each.label): each for each in accepted}

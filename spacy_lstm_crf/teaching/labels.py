"""Which of the sources' labels the student learns, and under what names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..errors import InputError

LabelChoice = str | Sequence[str] | Mapping[str, str]


def parse_choice(choice: LabelChoice) -> dict[str, str]:
    """`"PER=PERSON,ORG"`, or a list of such items, as `{"PER": "PERSON", "ORG": "ORG"}`."""
    if isinstance(choice, Mapping):
        names = dict(choice)
    else:
        items = choice.split(",") if isinstance(choice, str) else choice
        names = {item.split("=")[0].strip(): item.split("=", 1)[-1].strip() for item in items}
    if not names or not all([*names, *names.values()]):
        raise InputError("--teacher-labels lists the labels to keep, as in PER=PERSON,ORG.")
    return names


@dataclass(frozen=True)
class LabelPlan:
    """What the user has said about labels.

    wanted: The labels of the gold data and of `labels.yml`. If there are none, all are wanted.
    chosen: `--teacher-labels`: the teachers' labels to keep, each with the student's name for it.
    """

    wanted: frozenset[str]
    chosen: Mapping[str, str] | None = None

    def rename(self, labels: Collection[str], *, is_chosen: bool) -> dict[str, str]:
        """The student's name for each of a source's `labels` that is kept.

        is_chosen: Whether `--teacher-labels` applies. It does not to the user's own term lists, or
            to a teacher that learned the student's labels in this run.
        """
        renamed = set(self.chosen.values()) if self.chosen else set()
        if self.chosen and is_chosen:
            kept = {label: label for label in labels if label in renamed}
            return kept | {label: name for label, name in self.chosen.items() if label in labels}
        return {
            label: label for label in labels if not self.wanted or label in self.wanted | renamed
        }

    def check(self, of_teachers: Collection[str]) -> None:
        """Raise `InputError` if `--teacher-labels` names a label that is not in `of_teachers`."""
        if unknown := sorted(set(self.chosen or ()) - set(of_teachers)):
            raise InputError(
                f"--teacher-labels names {', '.join(unknown)}, but the teacher's labels are: "
                f"{', '.join(sorted(of_teachers)) or 'none'}."
            )

"""Which of a teacher's labels the student learns, and under what names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..errors import InputError

LabelChoice = str | Sequence[str] | Mapping[str, str]


@dataclass(frozen=True)
class LabelMap:
    """`names` gives the student's name for each label that is kept. None keeps all as they are."""

    names: dict[str, str] | None = None
    # The labels of the user's data that the teacher cannot find.
    lacking: tuple[str, ...] = ()

    @property
    def kept(self) -> list[str]:
        """The student's names for the labels that were chosen."""
        return sorted(set((self.names or {}).values()))

    def rename(self, label: str) -> str | None:
        """The student's name for a label, or None if it is dropped."""
        return label if self.names is None else self.names.get(label)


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


def map_labels(
    chosen: dict[str, str] | None, of_teacher: Collection[str], of_user: Collection[str]
) -> LabelMap:
    """Keep the `chosen` labels. With no choice, keep the user's own, or all if there are none."""
    known = ", ".join(sorted(of_teacher)) or "none"
    if unknown := sorted(set(chosen or ()) - set(of_teacher)):
        raise InputError(
            f"--teacher-labels names {', '.join(unknown)}, but the teacher's labels are: {known}."
        )
    if chosen is None and not of_user:
        return LabelMap()
    names = chosen or {label: label for label in sorted(of_user) if label in of_teacher}
    if not names:
        raise InputError(
            f"The teacher's labels ({known}) include none of yours ({', '.join(sorted(of_user))}). "
            "Say which to keep, and their names, as in --teacher-labels PER=PERSON,ORG."
        )
    return LabelMap(names, tuple(sorted(set(of_user) - set(names.values()))))

"""Label Studio's ML backend protocol: reading a project's config, and writing predictions."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from pydantic import BaseModel, Field

from ..errors import InputError


class SetupRequest(BaseModel):
    label_config: str = Field(alias="schema")


class LabelStudioTask(BaseModel):
    data: dict[str, Any]


class PredictRequest(BaseModel):
    tasks: list[LabelStudioTask]
    label_config: str


class Project(NamedTuple):
    """What a project's labelling config says about its entities."""

    from_name: str  # of the <Labels> tag
    to_name: str  # of the <Text> tag
    text_field: str
    labels: dict[str, str]  # from the pipeline's label to the project's

    def text_of(self, task: LabelStudioTask) -> Any:
        """The task's text, or `None` if it has none."""
        if self.text_field in task.data:
            return task.data[self.text_field]
        value: Any = task.data
        for key in self.text_field.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def prediction(self, row: dict[str, Any], model_version: str) -> dict[str, Any] | list:
        """Turn a row of `BatchTagger` into a prediction, whose score is its lowest entity's."""
        if "error" in row:
            return []  # This is no prediction. One with an empty result would say "no entities".
        result: list[dict[str, Any]] = [
            {
                "id": f"span{place}",
                "from_name": self.from_name,
                "to_name": self.to_name,
                "type": "labels",
                "value": {key: ent[key] for key in ("start", "end", "text")}
                | {"labels": [self.labels[ent["label"]]]},
                "score": 1.0 if ent["prob"] is None else round(ent["prob"], 4),
            }
            for place, ent in enumerate(row["ents"])
            if ent["label"] in self.labels
        ]
        score = min((region["score"] for region in result), default=None)
        return {"model_version": model_version, "score": score, "result": result}


def read_project(label_config: str, labels: Sequence[str]) -> Project:
    """Find the `<Labels>` on a `<Text>` that has most of `labels`, or raise `InputError`."""
    if "<!ENTITY" in label_config:  # Their expansion can take any amount of memory.
        raise InputError("The labelling config may not declare XML entities.")
    try:
        view = ElementTree.fromstring(label_config.strip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"The labelling config is not valid XML: {error}.") from None
    text_fields = {
        text.get("name", ""): text.get("value", "").removeprefix("$")
        for text in view.iter("Text")
        if text.get("valueType", "text") != "url"
    }
    projects = [
        Project(control.get("name", ""), name, text_fields[name], _match_labels(control, labels))
        for control in view.iter("Labels")
        if (name := control.get("toName", "")) in text_fields
    ]
    if not projects:
        raise InputError(
            "The labelling config needs a <Labels> tag for a <Text> tag, with the text itself in "
            "each task and not its URL."
        )
    project = max(projects, key=lambda each: len(each.labels))
    if not project.labels:
        raise InputError(
            f"The labelling config has none of the pipeline's labels: {', '.join(labels)}. "
            'Rename a label, or map it as in <Label value="Person" predicted_values="PER"/>.'
        )
    return project


def _match_labels(control: ElementTree.Element, labels: Sequence[str]) -> dict[str, str]:
    if control.get("value", "").startswith("$"):  # Each task brings its own labels.
        return {label: label for label in labels}
    theirs = {}
    for label in control.findall("Label") + control.findall("View/Label"):
        value = label.get("value", "")
        for name in (value, label.get("alias", ""), *label.get("predicted_values", "").split(",")):
            theirs[name.strip().casefold()] = label.get("alias") or value
    return {label: theirs[label.casefold()] for label in labels if label.casefold() in theirs}

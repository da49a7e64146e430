"""The bodies of `POST /tag`, which also make up its OpenAPI schema."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, StrictFloat

_ByLabel = StrictFloat | dict[str, StrictFloat] | str | None


class TagRequest(BaseModel):
    # A misspelt "redact" must not pass unnoticed.
    model_config = ConfigDict(extra="forbid")

    # An item that is no string gets an error in its own row, and does not fail the request.
    texts: list[Annotated[str, SkipValidation]]
    min_prob: _ByLabel = Field(
        None,
        description="Less probable entities go in unsure_ents. One number, or one for each label.",
    )
    recall_bias: _ByLabel = Field(
        None, description="Above 0 it adds entities. One number, or one for each label."
    )
    redact: Literal["label", "mask", "pseudonym"] | None = Field(
        None, description="Return each text with [PERSON], ****** or [PERSON_1] for its entities."
    )


class TagEntity(BaseModel):
    start: int = Field(description="In Unicode code points. With redact, in the redacted text.")
    end: int
    label: str
    text: str
    prob: float | None = Field(description="Null for an entity that the model did not predict.")


class TagResult(BaseModel):
    ents: list[TagEntity]
    unsure_ents: list[TagEntity] = Field([], description="The entities under min_prob, if any.")
    text: str | None = Field(None, description="Only with redact. Null if there is an error.")
    error: str | None = Field(None, description="Why this text could not be tagged, if so.")


class TagResponse(BaseModel):
    results: list[TagResult] = Field(description="One for each text, in order.")

"""YAML and keyword arguments into validated models, with errors that name the key and the fix."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema, model_validator
from pydantic_core import ErrorDetails

from evalpair.errors import PlanError, suggestion


class Document(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                fix = suggestion(str(key), cls.model_fields) or f" The keys are: {', '.join(cls.model_fields)}."
                raise ValueError(f"unknown key '{key}'.{fix}")
        return {key: value for key, value in given.items() if value is not None}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _plain_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    if isinstance(value, str) and "%" in value:
        raise ValueError(
            f"'{value}' could mean points or a share of the baseline. Write a plain number in the metric's "
            "own units (0.02 takes 0.90 to 0.88), or use relative_margin or relative_gain for cost or latency"
        )
    return value


Text = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Text], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Number = Annotated[float, BeforeValidator(_plain_number)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_plain_number)]
# A version, threshold or slice value may be written as a number, and is compared as text.
Label = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]

Model = TypeVar("Model", bound=Document)


def build(model: type[Model], fields: object, source: object = "") -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = "; ".join(dict.fromkeys(map(_explain, error.errors())))
        raise PlanError(f"{source}: {problems}" if source else problems) from None


def read_document(model: type[Model], path: Path) -> Model:
    try:
        fields = yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise PlanError(f"{path}: {error.strerror}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise PlanError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    return build(model, {} if fields is None else fields, path)


def _explain(error: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    key = re.sub(r"(margin|candidates)\.\D[^.]*$", r"\1", key)  # the branch of a union is no key
    if error["type"] == "missing":
        return f"{key} is required. Add it"
    if error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    elif error["type"] == "model_type":
        problem = "expected lines of `key: value`"
    else:
        problem = f"{error['msg']}, not {str(error['input'])[:60]!r}"
    return f"{key}: {problem}" if key else problem


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the models to type: YAML itself reads version 1.10 as 1.1 and `no` as false."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [entry for entry in entries if entry[0].endswith((":null", ":merge"))]
        for first, entries in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key '{key.value}'. Keep one.")
        return super().construct_mapping(node, deep)

"""The JSON Schema of configs, made from the settings models, for editors to complete and check.

It describes one file, which may leave any key to a file that it extends, so nothing is required.
"""

import ast
import inspect
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import Any, cast

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from simstudy.config.model import Config
from simstudy.config.unknowns import Unknown
from simstudy.core.settings import Settings
from simstudy.estimators.missing import Missing
from simstudy.estimators.registry import ESTIMATORS
from simstudy.estimators.user import UserEstimator
from simstudy.generating.distributions import DISTRIBUTIONS
from simstudy.generating.plasmode.settings import Group
from simstudy.learners.registry import LEARNERS
from simstudy.learners.user import UserLearner

Schema = dict[str, Any]

KINDS: dict[str, tuple[Mapping[str, type[Settings]], type[Settings] | None]] = {
    "distribution": (DISTRIBUTIONS, None),
    "learner": (LEARNERS, UserLearner),
    "method": (ESTIMATORS, UserEstimator),
}
"""The key that chooses among models, those that it can name, and that for the user's own code."""

_TEXT: Schema = {"type": "string"}
_PARAMETER: Schema = {"type": ["string", "number", "null"]}
_OTHER_FORMS: dict[type, tuple[str, ...]] = {
    Missing: ("string",),
    Group: ("integer", "string", "array"),
}
_BY_VALIDATOR_MODULE: dict[str, Schema] = {
    "simstudy.generating.distributions": {"kind": "distribution"},
    "simstudy.learners.base": {"kind": "learner"},
    "simstudy.learners.registry": {"kind": "learner"},
    "simstudy.estimators.registry": {"kind": "method"},
    "simstudy.formula.expression": {"type": ["string", "number"]},
    "simstudy.formula.terms": {"type": ["string", "array"]},
    "simstudy.estimators.base": {"type": ["integer", "string", "boolean"]},
    "simstudy.learners.folds": {"type": ["integer", "string"]},
    "simstudy.core.code": _TEXT,
}


def config_schema() -> Schema:
    models: list[type[Settings]] = [
        Config,
        *(
            model
            for registry, own in KINDS.values()
            for model in (*registry.values(), own)
            if model
        ),
    ]
    places, whole = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_Generator
    )
    references = {model: dict(place) for (model, _), place in places.items()}
    definitions = whole["$defs"]
    for kind in KINDS:
        definitions[kind] = _choice(kind, references)
    by_method = {name: references[model] for name, model in ESTIMATORS.items()}
    root = definitions.pop("Config")
    root["properties"]["defaults"] |= {
        "anyOf": [{"properties": by_method, "additionalProperties": False}]
    }
    header = {"$schema": _Generator.schema_dialect, "title": "simstudy config"}
    return cast(Schema, _with_references({**root, **header, "$defs": definitions}))


@cache
def field_docs(model: type[Settings]) -> dict[str, str]:
    """The docstring under each field. Pydantic can read them too, but then at every start."""
    docs = {name: its.description for name, its in model.model_fields.items() if its.description}
    for owner in reversed(model.__mro__[: model.__mro__.index(Settings)]):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for field, after in pairwise(cast(ast.ClassDef, definition).body):
            match field, after:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    docs[name] = " ".join(text.split())
    return docs


def _choice(kind: str, references: Mapping[Any, Schema]) -> Schema:
    registry, own = KINDS[kind]
    cases: list[tuple[Schema, Any]] = [({"const": name}, model) for name, model in registry.items()]
    cases += [({"pattern": ":"}, own)] if own else []
    name = {"anyOf": [{"enum": list(registry)}, *([{**_TEXT, "pattern": ":"}] if own else [])]}
    options = {
        "type": ["object", "null"],
        "properties": {kind: name},
        "allOf": [
            {
                "if": {"type": "object", "properties": {kind: test}, "required": [kind]},
                "then": references[model],
            }
            for test, model in cases
        ],
    }
    model_names = [_TEXT] if kind == "learner" else []
    return {"anyOf": [options, name, *model_names]}


def _with_references(schema: Any) -> Any:
    """Replace each `kind` by a `$ref`. Pydantic refuses a reference that it did not make."""
    if isinstance(schema, list):
        return [_with_references(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return dict(
        ("$ref", f"#/$defs/{value}")
        if key == "kind" and isinstance(value, str)
        else (key, _with_references(value))
        for key, value in schema.items()
    )


def _unknown_schema() -> Schema:
    options = {name: _PARAMETER | {"description": doc} for name, doc in field_docs(Unknown).items()}
    return {"type": "object", "properties": options, "additionalProperties": False}


class _Generator(GenerateJsonSchema):
    """Adds what our validators accept besides a field's own type."""

    def function_plain_schema(self, schema: Any) -> Schema:
        return dict(_BY_VALIDATOR_MODULE.get(schema["function"]["function"].__module__, {}))

    def function_before_schema(self, schema: Any) -> Schema:
        inner = self.generate_inner(schema["schema"])
        others = {
            "_read_number": [_TEXT],  # such as 1e5, or an expression of parameters
            "_as_list": [inner.get("items", {}), {"type": ["string", "number"]}],
            "_evaluate_parameters": [
                {"additionalProperties": {"anyOf": [_PARAMETER, _unknown_schema()]}}
            ],
            "_one_note": [_TEXT],
            "_on_or_off": [{"type": "boolean"}],
            "_formats_by_column": [{"type": ["string", "array"]}],
        }.get(schema["function"]["function"].__name__)
        return {"anyOf": [inner, *others]} if others else inner

    def str_schema(self, schema: Any) -> Schema:
        return {"type": ["string", "number", "boolean"]}  # as an editor's YAML sees 1 and `true`

    def model_schema(self, schema: Any) -> Schema:
        result, model = super().model_schema(schema), schema["cls"]
        result.pop("required", None)
        result["type"] = [
            "object",
            "null",
            *(["string"] if model.shorthand else []),
            *_OTHER_FORMS.get(model, ()),
        ]
        result["properties"] = {
            name: {
                "anyOf": [each, {"type": "null"}],
                "description": field_docs(model).get(name, ""),
            }
            for name, each in result["properties"].items()
            if name != "code"
        }
        return result

    def default_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

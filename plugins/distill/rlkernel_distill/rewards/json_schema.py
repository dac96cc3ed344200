import json
from pathlib import Path
from typing import Any

import attrs

import rlkernel
from rlkernel_distill.data import strict_json
from rlkernel_distill.text_batch import TextBatch

_MAX_BYTES = 1_000_000


@attrs.define(kw_only=True)
class JsonSchema:
    """1 if the completion is strict JSON that fits a schema, and nothing else."""

    schema: dict[str, Any] | Path = attrs.Factory(dict)
    """A JSON Schema, or its file. By default any JSON fits. No other schema is fetched."""
    partial: float = attrs.field(default=0.25, validator=attrs.validators.ge(0))
    """The score of a JSON object or array that does not fit."""
    _validator: Any = attrs.field(init=False, default=None)

    @rlkernel.hookimpl
    def on_start(self) -> None:
        import jsonschema
        import referencing

        schema: Any = self.schema
        try:
            if isinstance(schema, Path):
                schema = json.loads(rlkernel.read_text(schema, max_bytes=_MAX_BYTES))
            cls = jsonschema.validators.validator_for(schema)
            cls.check_schema(schema)
        except (ValueError, TypeError, jsonschema.SchemaError) as error:
            cause = str(error).partition("\n")[0]
            raise rlkernel.InputError(f"{self.schema} is not a JSON Schema: {cause}") from None
        self._validator = cls(schema, registry=referencing.Registry())

    @rlkernel.hookimpl
    def compute_reward(self, batch: TextBatch) -> list[float]:
        return [self._score(text) for text in batch.completions]

    def _score(self, text: str) -> float:
        if (value := strict_json.parse(text)) is strict_json.NOT_JSON:
            return 0.0
        if self._validator.is_valid(value):
            return 1.0
        return self.partial if isinstance(value, dict | list) else 0.0

"""The note in a manifest that says which target it was made for. `src/dbt/origin.rs` reads it."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

# A manifest is often published, and a short password can be guessed from its digest.
SECRET = re.compile("pass|pwd|secret|token|key", re.IGNORECASE)


def note(target: Mapping[str, str], variables: Mapping[str, Any], environment: Iterable[str]) -> str:
    return json.dumps(
        {
            **target,
            "vars": digests(variables),
            "environment": digests({name: os.environ.get(name) for name in sorted(environment)}),
        }
    )


def digests(values: Mapping[str, Any]) -> dict[str, str | None]:
    return {name: None if SECRET.search(name) else digest(value) for name, value in values.items()}


def digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]

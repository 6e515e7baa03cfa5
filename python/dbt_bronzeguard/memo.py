"""What the hooks of one dbt invocation share, so that work such as counting a source is done once."""

import threading
from typing import Any

LONG_TEXT = 20_000


class Memo:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._workers: dict[str, object] = {}
        self._changed = threading.Condition()

    def recall(self, asker: object, key: str) -> list[Any]:
        """The value in a list, or an empty list. After a miss, others wait for this asker."""
        with self._changed:
            self._changed.wait_for(lambda: key in self._values or self._workers.get(key, asker) is asker)
            if key in self._values:
                return [self._values[key]]
            self._workers[key] = asker
            return []

    def recall_known(self, keys: list[str]) -> dict[str, Any]:
        """Waits for nothing. A long text is left out, since the asker may not need it."""
        with self._changed:
            known = {key: self._values[key] for key in keys if key in self._values}
        return {
            key: each for key, each in known.items() if not isinstance(each, str) or len(each) <= LONG_TEXT
        }

    def recall_listed(self, list_key: str) -> dict[str, Any] | None:
        """As `recall_known`, of the keys that are remembered under this one."""
        keys = self._values.get(list_key)
        return None if keys is None else self.recall_known(keys)

    def remember(self, key: str, value: Any) -> None:
        with self._changed:
            self._values[key] = value
            self._workers.pop(key, None)
            self._changed.notify_all()

    def leave(self, asker: object) -> None:
        with self._changed:
            self._workers = {key: worker for key, worker in self._workers.items() if worker is not asker}
            self._changed.notify_all()

"""Which tables the writes of a dbt invocation have named. The binary need not count the others again."""

import re

WORD = re.compile(r"\w+")
WRITING_WORDS = ("insert", "delete", "truncate", "merge", "drop", "replace", "rename", "copy")


class Writes:
    def __init__(self, is_complete: bool) -> None:
        """It is complete unless something can write past dbt's connections, as a Python model can."""
        self.is_complete = is_complete
        self._words: set[str] = set()

    def note(self, sql: str) -> None:
        sql = sql.lower()
        if self.is_complete and any(word in sql for word in WRITING_WORDS):
            self._words.update(WORD.findall(sql))

    def has_left_alone(self, table: str) -> bool:
        return self.is_complete and not self._words.issuperset(WORD.findall(table.lower()))

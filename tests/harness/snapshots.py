"""Compares what a command printed with a file that is kept in the repository."""

import os
import re

_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?")
_DURATION = re.compile(r"\b\d+(\.\d+)? ?m?s\b")
# Snowflake gives names in capitals.
_TABLE = re.compile(r"\(\w+\.\w+\.\w+\)")


def mask(text, replacements):
    for found, placeholder in replacements.items():
        text = re.sub(re.escape(found), placeholder, text, flags=re.IGNORECASE)
    text = _TABLE.sub(lambda found: found[0].lower(), text)
    text = _DURATION.sub("[duration]", _TIME.sub("[time]", text))
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


def compare(file, text):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    assert file.exists(), f"{file} does not exist. UPDATE_SNAPSHOTS=1 would write:\n{text}"
    assert text == file.read_text(), f"{file} differs. If that is meant, run with UPDATE_SNAPSHOTS=1"

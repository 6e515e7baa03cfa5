"""Flat Snowflake Scripting blocks: statements, RETURN, RAISE, text variables, and IF without ELSE.

A WHEN OTHER handler may RAISE. A variable is set once, by `LET name VARCHAR := (query)`, and used as `:name`.
"""

import re

from double import datatypes, errors, results, text

_BLOCK = re.compile(r"declare\b|begin\s+(?!transaction\b|work\b|name\b|;)", re.I)
_NOT_IMITATED = ("DECLARE", "FOR", "WHILE", "LOOP", "REPEAT", "CASE")
_VARIABLE = re.compile(rf"{text.STRING}|{text.QUOTED}|(?<![\w:\"')\]]):({text.WORD})", re.S)


def is_block(sql):
    return bool(_BLOCK.match(sql))


def run_block(session, sql, run):
    exceptions, body, handler = _parse(sql)
    block = _Block(session, run, exceptions)
    try:
        return block.run_all(body, None)
    except errors.SqlError as error:
        if handler is None:
            raise
        return block.run_all(handler, error)


def _parse(sql):
    reader = text.Reader(sql)
    exceptions = _declarations(reader) if reader.take("DECLARE") else {}
    reader.take("BEGIN")
    body, handler = [], None
    statements = text.split(reader.rest())
    for statement in statements[:-1]:
        reader = text.Reader(statement)
        if reader.take("EXCEPTION"):
            if not reader.take("WHEN OTHER THEN"):
                raise errors.not_imitated("exception handlers other than WHEN OTHER")
            handler = []
        if reader.peek() in _NOT_IMITATED or is_block(statement):
            raise errors.not_imitated(f"{reader.peek()} in a scripting block")
        (body if handler is None else handler).append(reader.rest())
    if not body or statements[-1].upper() != "END":
        raise errors.syntax("<EOF>")
    return exceptions, body, handler


def _declarations(reader):
    exceptions = {}
    while reader.peek() != "BEGIN":
        name = reader.identifier()
        if not reader.take("EXCEPTION"):
            raise errors.not_imitated("declarations other than exceptions")
        number, message = reader.list_of(reader.value)
        reader.expect(";")
        if not -20_999 <= number <= -20_001:
            raise errors.compilation(f"Invalid error code '{number}'. Must be between -20,999 and -20,000")
        exceptions[name] = errors.SqlError(
            str(number), "P0001", f"Uncaught exception of type '{name}': {message}"
        )
    return exceptions


class _Block:
    def __init__(self, session, run, exceptions):
        self.session, self.run, self.exceptions = session, run, exceptions
        self.variables = {}

    def run_all(self, statements, caught):
        branches = []  # for each open IF, whether its statements run
        for statement in statements:
            reader = text.Reader(_VARIABLE.sub(self._bound, statement) if all(branches) else statement)
            while reader.take("IF"):
                condition = f"select {reader.bracketed()} as holds"
                reader.expect("THEN")
                branches.append(all(branches) and self.run(self.session, condition).rows[0][0])
            if reader.peek() in ("ELSE", "ELSEIF"):
                raise errors.not_imitated(f"{reader.peek()} in a scripting block")
            if reader.take("END IF"):
                branches.pop()
                continue
            if not all(branches):
                continue
            if reader.take("RAISE"):
                raise caught if caught and not reader.peek() else self.exceptions[reader.identifier()]
            if reader.take("RETURN"):
                value = reader.rest()
                if value.upper() in self.variables:
                    value = text.literal(self.variables[value.upper()])
                return self.run(self.session, f'select {value} as "anonymous block"')
            if reader.take("LET"):
                self._let(reader)
            else:
                self.run(self.session, reader.rest())
        if branches:
            raise errors.syntax("END")
        return results.Result([("anonymous block", datatypes.TEXT)], [(None,)])

    def _bound(self, found):
        if not found[1]:
            return found[0]
        if found[1].upper() not in self.variables:
            raise errors.invalid_identifier(found[1].upper())
        return text.literal(self.variables[found[1].upper()])

    def _let(self, reader):
        name = reader.identifier()
        if not reader.take("VARCHAR : ="):
            raise errors.not_imitated("variables other than VARCHAR")
        self.variables[name] = self.run(self.session, reader.bracketed()).rows[0][0]
        reader.end()

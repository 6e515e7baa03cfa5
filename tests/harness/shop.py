"""A command that logs in to the double by itself, reads, and writes in a transaction."""

import re

from harness.binary import run_binary

SECRET = "correct-horse-battery"
ACCESS_TOKEN = {"authenticator": "programmatic_access_token", "token": SECRET, "password": None}
# `replay` reads the control table, then inserts and updates a row in one transaction.
READ, WRITE = "bronzeguard: read_control_rows", "bronzeguard: update_control_row"


class Shop:
    """A project with one model that can be replayed, and what the double saw of the last command."""

    def __init__(self, project, double, manifest):
        self.project, self.double, self.manifest = project, double, manifest
        self.replay_arguments = ["replay", "customers", "--verbose", "--manifest", manifest]

    def target(self, **fields):
        self.project.add_target("dev", schema="analytics", **fields)

    def replay(self, env=None):
        self.double.clear_statements()
        earlier = len(self.double.logins())
        result = run_binary(*self.replay_arguments, cwd=self.project.root, env=env)
        self.logins = self.double.logins()[earlier:]
        assert SECRET not in result.output
        return result

    def log_in(self, env=None, **fields):
        """A replay that must succeed with these fields in the target. Returns its one login."""
        self.target(**fields)
        result = self.replay(env)
        assert result.code == 0, result
        assert self.is_requested()
        [login] = self.logins
        return login["data"] | login["query"]

    def sent(self, pattern):
        return [sql for sql in self.double.statements() if re.search(pattern, sql, re.DOTALL)]

    def is_requested(self):
        """Fails unless the transaction took effect whole, or not at all."""
        rows = self.project.rows("{state}.control_table", "adhoc_run_time is not null")
        assert rows in ([], [(True,)])
        return bool(rows)

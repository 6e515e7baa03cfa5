"""What the promises allow a model without `read()` to hold. It knows nothing of the product's state or SQL.

An ordinary run must leave exactly what the model's own SQL gives. A rebuild must either do the same or leave
the table as it was, and `_must_refuse` and `_may_refuse` say which. Between the two lies what the contract
leaves open. Each row of a table is kept with the input rows behind it, so a loss is never guessed.
"""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

from schedules.history import BrokenPromise, Row, size, trips_brake
from schedules.models import CAP


class Table(NamedTuple):
    entries: frozenset[tuple[object, frozenset[Row]]]
    """Each key, with the input rows behind it."""
    is_renamed: bool


@dataclass(frozen=True)
class History:
    table: Table | None = None
    input_size: int = 0
    """The least that the last run can have recorded."""
    has_shrunk: bool = False
    unaudited: "Unaudited | None" = None


class Unaudited(NamedTuple):
    """A rebuild that died where its write cannot be rolled back."""

    before: History
    mode: str
    lost: frozenset[Row]


class PlainOracle:
    """`shape` is a `models.Shape`. `is_atomic` says that a write and its post-hook commit together."""

    def __init__(self, name, shape, is_atomic, is_undeclared=False):
        self.name, self.shape, self.is_atomic, self.is_undeclared = name, shape, is_atomic, is_undeclared
        self.histories = {History()}
        self.may_have_read, self.must_have_counted = frozenset(), frozenset()
        self.accusations = self.doubts = 0
        """The input's, when the table was last built from scratch."""
        self.has_died = False
        self.glimpsed = frozenset()
        """Rows that came and went within one run. Only a batch column can show that the table has them."""
        self.last_refused = None

    def check(self, attempt, seen):
        """`seen` is the table after the run, as `visible` gives it."""
        read_before = self.may_have_read
        if (
            attempt.written_at is not None
            and attempt.outcome == "done"
            and "batch_id" not in self.shape.columns
        ):
            moments = attempt.moments
            self.glimpsed |= moments[attempt.written_at].rows - moments[0].rows - moments[-1].rows
        self.may_have_read = read_before.union(*(moment.rows for moment in attempt.moments))
        possible = {
            after
            for history in self.histories
            for after in self._endings(history, attempt)
            if self.visible(after.table) == seen
        }
        if not possible:
            before = " or ".join(sorted({self._show(history.table) for history in self.histories}))
            raise BrokenPromise(
                f"{self.name}'s {attempt.mode} ended as {attempt.outcome!r}, leaving {_show(seen)}. "
                f"It had {before}, and its input has lost {_show(attempt.moments[-1].lost)}"
            )
        self.histories = possible
        self._remember(attempt, read_before)

    def tamper(self, change):
        """`change(key, rows)` gives the entry that takes each one's place, if any."""

        def changed(table):
            entries = (change(key, rows) for key, rows in table.entries)
            return table._replace(entries=frozenset(filter(None, entries)))

        self.histories = {replace(history, table=changed(history.table)) for history in self.histories}

    def visible(self, table):
        if table is None:
            return None
        if not self.shape.is_totals:
            return frozenset(row for _, rows in table.entries for row in rows)
        column = "amount" if table.is_renamed else "total"
        return frozenset((key, column, *self._values(rows)) for key, rows in table.entries)

    # The ways in which a run may end

    def _endings(self, history, attempt):
        for start in self._mended(history, attempt):
            if attempt.outcome == "crashed":
                yield from (history, start, replace(history, table=start.table))
            if attempt.outcome == "refused":
                if self._excuses_refusal(start, attempt, history.unaudited):
                    yield start
            elif attempt.mode == "run" or start.table is None:
                yield from self._after_ordinary_run(start, attempt)
            else:
                yield from self._after_rebuild(start, attempt)

    def _mended(self, history, attempt):
        """The next run undoes a rebuild that died, or accepts it if it could have gone ahead."""
        if not history.unaudited:
            yield history
            return
        before, mode, lost = history.unaudited
        yield before
        now = attempt.moments[-1]
        holder = replace(now, lost=lost & now.lost)
        for table in self._with_kept_rows(before.table, history.table, mode):
            if "permit" in (mode, attempt.mode) or not self._must_refuse(before, table, holder):
                yield History(table)

    def _after_ordinary_run(self, start, attempt):
        if attempt.written_at is None:
            return
        rows = attempt.moments[attempt.written_at].rows
        if start.table is None:
            table = self._from_scratch(rows, attempt.edits)
        else:
            table = self._caught_up(start.table, rows, attempt.edits)
        if attempt.outcome == "crashed":
            yield replace(start, table=table)
        else:
            sizes = [size(moment.rows) for moment in attempt.moments]
            yield History(table, min(sizes), start.has_shrunk or max(sizes) < start.input_size)

    def _after_rebuild(self, start, attempt):
        if attempt.written_at is None:
            if not self.is_atomic:
                yield replace(start, unaudited=Unaudited(start, "rebuild", attempt.moments[-1].lost))
            return
        holder = _as_written(attempt)
        sizes = [size(moment.rows) for moment in attempt.moments]
        judged = replace(
            start, has_shrunk=start.has_shrunk or max(sizes[attempt.written_at :]) < start.input_size
        )
        rebuilt = self._from_scratch(holder.rows, attempt.edits)
        for table in self._with_kept_rows(start.table, rebuilt, attempt.mode):
            is_permitted = attempt.mode == "permit" and self._was_shown(start.table, table, attempt)
            if is_permitted or not (
                self._must_refuse(judged, table, holder) or self._lacks_warning(start.table, table, attempt)
            ):
                yield History(table, min(sizes))
            if attempt.outcome == "crashed" and not self.is_atomic:
                mode = "rebuild" if attempt.mode == "permit" and not is_permitted else attempt.mode
                for left in (table, start.table):
                    yield History(left, unaudited=Unaudited(start, mode, holder.lost))

    def _excuses_refusal(self, start, attempt, was_unaudited):
        first, *later = attempt.moments
        if first.awaits_audit:
            return True
        if attempt.mode == "run" or start.table is None:
            return False
        if attempt.mode == "permit" and not later and not was_unaudited:
            # Over whole inputs `allow` sees no loss, until an audit has measured one.
            rebuilt = self._from_scratch(first.rows, attempt.edits)
            is_measured = self.last_refused == (attempt.moments, attempt.edits)
            return self._trips_brake(start.table, self._vanished(start.table, rebuilt)) and not is_measured
        return any(
            self._may_refuse(start.table, self._from_scratch(moment.rows, attempt.edits), attempt)
            for moment in attempt.moments
        )

    # The contract

    def _must_refuse(self, history, after, holder):
        before = history.table
        vanished = self._vanished(before, after)
        if vanished and (self.is_undeclared or any(rows & holder.lost - self.glimpsed for rows in vanished)):
            return True
        known = self.must_have_counted - holder.hidden
        for lost in self._lost_values(before, after, holder):
            if history.has_shrunk if self.is_undeclared else lost & known:
                return True
        # Over whole inputs only counts are compared, so new rows may make up for those that the SQL drops.
        dropped = [rows for rows in vanished if rows <= holder.rows]
        has_halved = self._count(dict(after.entries).values()) * 2 < self._count(
            dict(before.entries).values()
        )
        return has_halved and self._trips_brake(before, dropped)

    def _may_refuse(self, before, after, attempt):
        first, last = attempt.moments[0], attempt.moments[-1]
        is_lossy = last.accusations != self.accusations or any(
            first.rows - moment.rows or (self.may_have_read - moment.rows - moment.withdrawn - last.rows)
            for moment in attempt.moments
            if not self.is_undeclared
        )
        is_unproven = self.is_undeclared or self.has_died or last.doubts != self.doubts
        vanished = self._vanished(before, after)
        if is_lossy:
            return bool(self._differing(before, after))
        return bool(vanished) if is_unproven else self._trips_brake(before, vanished)

    def _lacks_warning(self, before, after, attempt):
        """Values that an unproven input cannot supply may change, but not in silence."""
        holder = _as_written(attempt)
        if attempt.outcome != "done" or not self._lost_values(before, after, holder):
            return False
        columns = ("total", "amount", "version") if self.shape.is_totals else ("version",)
        return not any(column in warning.lower() for warning in attempt.warnings for column in columns)

    def _was_shown(self, before, after, attempt):
        """A permit covers as much as `allow` showed, just before the run."""
        shown = self._differing(before, self._from_scratch(attempt.moments[0].rows, attempt.edits))
        holder = _as_written(attempt)
        harmed = [rows for rows in self._vanished(before, after) if rows & holder.lost]
        return self._count(harmed) <= self._count(shown)

    def _trips_brake(self, before, vanished):
        return trips_brake(self._count(vanished), self._count(dict(before.entries).values()))

    def _with_kept_rows(self, before, rebuilt, mode):
        """`keep` may bring back any old row for which the rebuild has no newer one."""
        if mode != "keep":
            return [rebuilt]
        new = dict(rebuilt.entries)
        old = [
            (key, rows)
            for key, rows in before.entries - rebuilt.entries
            if not self._is_newer(new.get(key), rows)
        ]
        choices = itertools.chain.from_iterable(itertools.combinations(old, n) for n in range(len(old) + 1))
        return [rebuilt._replace(entries=frozenset((new | dict(kept)).items())) for kept in choices]

    def _remember(self, attempt, read_before):
        moments, last = [moment.rows for moment in attempt.moments], attempt.moments[-1]
        is_refusal = attempt.outcome == "refused"
        self.last_refused = (attempt.moments, attempt.edits) if is_refusal else None
        if is_refusal:
            self.may_have_read = read_before
        elif attempt.outcome == "crashed":
            self.has_died |= not self.is_atomic
        else:
            self.must_have_counted |= frozenset.intersection(*moments)
            self.may_have_read -= frozenset.intersection(*(moment.withdrawn for moment in attempt.moments))
            if attempt.mode in ("rebuild", "permit"):
                first = attempt.moments[0]
                self.may_have_read = last.rows.union(*moments)
                self.accusations, self.doubts, self.has_died = first.accusations, first.doubts, False

    # Comparing tables

    def _vanished(self, before, after):
        keys = dict(after.entries)
        return [rows for key, rows in before.entries if key not in keys]

    def _differing(self, before, after):
        new = dict(after.entries)
        return [
            rows
            for key, rows in before.entries
            if key not in new
            or self._values(new[key]) != self._values(rows)
            or before.is_renamed != after.is_renamed
        ]

    def _lost_values(self, before, after, holder):
        """The lost rows behind each key that is still there, but with neither its values nor newer ones."""
        new = dict(after.entries)
        return [
            rows & holder.lost
            for key, rows in before.entries
            if rows & holder.lost - self.glimpsed
            and key in new
            and self._values(new[key]) != self._values(rows)
            and not self._is_newer(new[key], rows)
        ]

    def _is_newer(self, rows, others):
        return rows is not None and not self.shape.is_totals and max(rows) > max(others)

    def _values(self, rows):
        if self.shape.is_totals:
            return sum(row.load * size([row]) for row in rows), max(row.load for row in rows)
        return rows

    def _count(self, entries):
        return sum(1 if self.shape.is_totals else size(rows) for rows in entries)

    # The model's SQL

    def _from_scratch(self, rows, edits):
        rows = [row for row in rows if "cap" not in edits or row.load <= CAP]
        return self._merged(Table(frozenset(), "rename" in edits), rows, edits)

    def _caught_up(self, table, rows, edits):
        newest = max((row.load for _, behind in table.entries for row in behind), default=0)
        return self._merged(table, [row for row in rows if row.load > newest], edits)

    def _merged(self, table, rows, edits):
        entries = dict(table.entries)
        for row in sorted(rows):
            if "filter" not in edits or row.group != "y":
                key = self.shape.key_of(row)
                entries[key] = frozenset([row, *(entries.get(key, ()) if self.shape.is_totals else ())])
        return table._replace(entries=frozenset(entries.items()))

    def _show(self, table):
        return _show(self.visible(table))


def _as_written(attempt):
    """The input that dbt read. What a reload has withdrawn since is no longer a loss."""
    holder = attempt.moments[attempt.written_at]
    return replace(holder, lost=holder.lost & attempt.moments[-1].lost)


def _show(rows):
    return "no table" if rows is None else "{" + ", ".join(sorted(map(str, rows))) + "}"

"""A run that the brake refuses leaves the state as it was, whatever the model reads."""

import json
from typing import ClassVar

import pytest
from harness.abc import READ, A, B, C, purge_a, warnings

LONG = pytest.mark.long
ALL, LEFT = list(range(20)), list(range(15, 20))


class NewBatch:
    """The model `fed` has the 20 customers that are open. A bad load closes 15 of them."""

    meta, config = {}, {}
    read = READ
    refusal = "removes 15 of the table's 20 rows"

    def __init__(self, project):
        self.project = project

    def build(self):
        self.project.source("customers", **self.meta)
        self.project.insert("customers", B, [(id, "open") for id in ALL])
        self.write_model()
        self.project.run()

    def write_model(self, **config):
        newest = "qualify row_number() over (partition by id order by loaded_at desc) = 1"
        sql = f"select * from (select * from {self.read} {newest}) where name = 'open'"
        self.project.model("fed", sql, materialized="incremental", unique_key="id", **self.config | config)

    def spoil(self, batch=C):
        self.project.insert("customers", batch, [(id, "closed") for id in range(15)])

    def mend(self):
        self.project.sql("delete from {bronze}.customers where name = 'closed'")


class KnownBatch(NewBatch):
    meta: ClassVar = {"bronze_load_strategy": "append"}

    def spoil(self):
        super().spoil(B)


class Upserts(NewBatch):
    meta: ClassVar = {"bronze_load_strategy": "upsert", "bronze_key": "id"}

    def spoil(self):
        self.project.sql("update {bronze}.customers set name = 'closed' where id < 15")
        self.project.insert("customers", C, [(99, "closed")])

    def mend(self):
        self.project.sql("delete from {bronze}.customers where id = 99")
        self.project.sql("update {bronze}.customers set name = 'open'")


class Model(Upserts):
    read = "{{ bronzeguard.read(ref('parent')) }}"

    def build(self):
        self.project.model("parent", f"select * from {READ}", materialized="incremental", unique_key="id")
        super().build()

    def spoil(self):
        self.set_names("case when id < 15 then 'closed' else 'open' end")

    def mend(self):
        self.set_names("'open'")

    def set_names(self, value):
        self.project.sql(f"update {{bronze}}.customers set name = {value}")
        self.project.run("-s", "parent")


class NewInput(NewBatch):
    """Its former input's key ledger stays, and the new one's is never made."""

    def spoil(self):
        if not self.project.exists("{bronze}.moved"):
            self.project.source("moved")
            self.project.insert("moved", B, [(id, "open") for id in ALL])
            self.read = READ.replace("customers", "moved")
            self.write_model()
        self.project.insert("moved", C, [(id, "closed") for id in range(15)])

    def mend(self):
        self.project.delete("moved", C)


class OtherStrategy(NewBatch):
    """The feed is replaced by one that goes by periods."""

    def spoil(self):
        self.project.declare("customers", bronze_load_strategy="append", bronze_batch_grain="day")
        super().spoil()


class OtherGrain(NewBatch):
    meta: ClassVar = {"bronze_load_strategy": "append", "bronze_batch_grain": "day"}

    def spoil(self):
        self.project.declare("customers", **self.meta | {"bronze_batch_grain": "month"})
        super().spoil()


class LostTable(NewBatch):
    def spoil(self):
        (pending,) = (name for name in self.project.tables(self.project.state) if name.startswith("pending"))
        self.project.sql(f"drop table {{state}}.{pending}")
        super().spoil()


class Unfinished(NewBatch):
    """A run has failed after it recorded a batch, whose keys are still pending."""

    def spoil(self):
        self.project.load("customers", "2026-01-05", [(19, "open")])
        self.write_model(incremental_strategy="no_such_strategy")
        assert not self.project.dbt("run").success
        self.write_model()
        super().spoil()


class Replay(NewBatch):
    """Nothing is new in Bronze, and an edit does the harm."""

    def spoil(self):
        self.read = f"(select * from {READ} where id >= 15)"
        self.write_model()
        assert self.project.cli("replay", "fed").code == 0

    def mend(self):
        self.read = READ
        self.write_model()


class ProtectedKey(NewBatch):
    """The run also flags a total that has lost rows, in a key ledger that has hashes."""

    meta: ClassVar = {"bronze_timestamp_column": None}
    refusal = "removes 15 of the table's 21 rows"

    def build(self):
        self.project.source("customers", **self.meta)
        self.project.insert("customers", A, [(-1, "open"), (-1, "open")])
        self.project.insert("customers", B, [(id, "open") for id in ALL])
        sql = f"select id, count(*) as n from {READ} group by id having min(name) = 'open'"
        self.project.model("fed", sql, materialized="incremental", unique_key="id")
        self.project.run()
        purge_a(self.project)
        self.project.run()

    def spoil(self):
        super().spoil()
        self.project.insert("customers", C, [(-1, "closed")])


class ManyRowsOfOneKey(NewBatch):
    """One row of Bronze makes all of the table's, so that the size of a change says nothing."""

    def build(self):
        self.project.source("customers", "first_id integer")
        self.mend()
        ids = " union all ".join(f"select {id} as id" for id in ALL)
        read = READ.replace("')) }}", "'), by='1 + 0 * first_id') }}")
        sql = f"select 1 + 0 * first_id as team, id from {read} join ({ids}) as ids on id >= first_id"
        config = {"unique_key": "team", "incremental_strategy": "delete+insert"}
        self.project.model("fed", sql, materialized="incremental", **config)
        self.project.run()

    def spoil(self):
        self.project.load("customers", B, [(15,)])

    def mend(self):
        self.project.load("customers", B, [(0,)])


class PreHook(NewBatch):
    """Only the post-hook can count."""

    config: ClassVar = {"pre_hook": "select 1"}


class UpsertsAndPreHook(Upserts):
    config = PreHook.config


class Inexact(NewBatch):
    """The new batch takes the place of a whole group. Only DuckDB can stop that, by a rollback."""

    read = READ.replace("')) }}", "'), exact=false) }}")

    def write_model(self):
        sql = f"select id, 1 as team from {self.read}"
        self.project.model("fed", sql, materialized="incremental", unique_key="team", **self.config)

    def spoil(self):
        self.project.insert("customers", C, [(id, "closed") for id in LEFT])


class Plain(Inexact):
    read = "{{ source('crm', 'customers') }} {% if is_incremental() %} where name = 'closed' {% endif %}"


class PlainWithHook(Plain):
    config: ClassVar = {"post_hook": "select 1"}


def state_of(project):
    """Every row but the log's, the drained changes, the claims and the numbers that order the writes."""
    state = {}
    for table in project.tables(project.state):
        if table == "events" or table.startswith("dirty__"):
            continue
        rows = project.records(f"select * from {{state}}.{table}")
        for row in rows:
            for column in ("revision", "entry", "claimed_by"):
                row.pop(column, None)
            if "record" in row:
                row["record"] = json.loads(row["record"]) | {"claim": None}
                # A table that is put back from its backup is a new one, and so has a new identity.
                row["record"]["size"].pop("identity", None)
        state[table] = sorted(rows, key=repr)
    if project.engine.dialect == "snowflake":
        state["streams"] = [stream["name"] for stream in project.streams()]
    return state


@pytest.mark.parametrize(
    "kind",
    [
        NewBatch,
        Upserts,
        PreHook,
        *(
            pytest.param(kind, marks=LONG)
            for kind in (
                KnownBatch,
                Model,
                NewInput,
                OtherStrategy,
                OtherGrain,
                LostTable,
                Unfinished,
                Replay,
                ProtectedKey,
                ManyRowsOfOneKey,
                UpsertsAndPreHook,
            )
        ),
    ],
)
def test_a_refused_run_changes_no_state(project, kind):
    play(project, kind)


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(
    "kind", [pytest.param(Inexact, marks=LONG), PlainWithHook, pytest.param(Plain, marks=LONG)]
)
def test_nor_does_one_that_is_rolled_back(project, kind):
    play(project, kind)


def play(project, kind):
    def ids():
        return [id for (id,) in project.rows("fed", "id", "id >= 0")]

    def refuse():
        assert case.refusal in project.dbt("run", "-s", "fed").message["fed"]

    case = kind(project)
    case.build()
    case.spoil()
    before = state_of(project)
    refuse()
    assert state_of(project) == before
    assert (ids(), warnings(project, "its last run was")) == (ALL, ["fed"])

    case.mend()
    project.run()
    status = project.cli("status", "--strict")
    assert (ids(), status.code) == (ALL, 0), status

    case.spoil()
    refuse()
    assert project.cli("allow", "fed", "--reason", "they have left").code == 0
    project.run()
    assert ids() == LEFT


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("kind", [PreHook, pytest.param(NewBatch, marks=LONG)])
def test_nor_does_one_whose_profile_has_no_transactions(project, kind):
    project.add_target("dev", schema=project.engine.schema, disable_transactions=True)
    play(project, kind)


@pytest.mark.engines("snowflake")
def test_a_table_that_is_swapped_after_an_undo_is_noticed(project):
    case = PreHook(project)
    case.build()
    case.spoil()
    assert not project.dbt("run").success
    case.mend()
    project.sql("create or replace table fed as select id + 100 as id, name, batch_id, loaded_at from fed")
    assert warnings(project, "has been replaced") == ["fed"]
    assert "[vanishing-keys]" in project.dbt("run", "--full-refresh").message["fed"]
    assert project.count("fed", "id >= 100") == 20

"""Masking policies hold through read(), backups, key ledgers and keep."""

import re

import pytest
from harness import LATEST_WINS, ONLY_GUARDED
from harness.archive import Archive

A, B = "2026-01-01", "2026-01-02"
MASK_NAME = "alter table {} modify column name set masking policy public.mask"
BY_NAME = {"materialized": "incremental", "unique_key": "name", "meta": {"bronze_rehearse": True}}
KEEP = {"bronze_missing_history": "keep"}


def backups(project):
    return [name for name in project.tables() if name.startswith("backup__")]


def test_read_gives_what_the_role_sees_of_bronze_however_it_is_masked(project, account):
    for name in ("customers", "leads"):
        project.source(name)
        project.model(name, LATEST_WINS.replace("customers", name))
        project.load(name, A, [(1, "Ada")])
    project.sql("alter schema bronze set tag public.pii = 'yes'", MASK_NAME.format("bronze.leads"))
    project.run()
    for name in ("customers", "leads"):
        project.load(name, B, [(2, "Bo")])
    project.run()
    for name in ("customers", "leads"):
        assert project.rows(name, "id, name") == [(1, "***"), (2, "***")]

    account.exempt("TRANSFORMER")
    project.run("--full-refresh")
    assert project.rows("customers", "id, name") == [(1, "Ada"), (2, "Bo")]


def test_a_views_own_policy_is_never_gone_round(project, account):
    project.source("customers")
    project.load("customers", A, [(1, "Ada"), (3, "Cy")])
    project.sql("create schema analytics_tagged", "alter schema analytics_tagged set tag public.pii = 'yes'")
    views = {
        "masked": {"post_hook": "alter view {{ this }} modify column name set masking policy public.mask"},
        "filtered": {"post_hook": "alter view {{ this }} add row access policy public.own_rows on (id)"},
        "tagged": {"schema": "tagged"},
        "open": {},
    }
    for name, config in views.items():
        project.model(f"stg_{name}", "select * from {{ source('crm', 'customers') }}", **config)
        project.model(name, LATEST_WINS.replace("source('crm', 'customers')", f"ref('stg_{name}')"))
    result = project.dbt("run")
    for name in ("masked", "filtered", "tagged"):
        assert (
            f"policy on the view SHOP.ANALYTICS{'_TAGGED' * (name == 'tagged')}.STG_" in result.message[name]
        )
        assert not project.exists(name)
    assert project.rows("open", "name") == [("Ada",), ("Cy",)]
    status = project.cli("status", "--strict", "-s", "masked")
    assert (status.code, "its last run was refused" in status.stdout) == (1, True), status

    account.exempt("TRANSFORMER")
    project.run()
    for name in views:
        assert project.rows(name, "name") == [("Ada",), ("Cy",)]
    assert "refused" not in project.cli("status").stdout


def test_a_rebuild_that_drops_a_policy_says_so(project, account):
    account.exempt("TRANSFORMER")
    project.source("customers")
    project.load("customers", A, [(1, "Ada")])
    project.model("by_hand", ONLY_GUARDED)
    project.model("hooked", ONLY_GUARDED, post_hook=MASK_NAME.format("{{ this }}"))
    project.model("open", ONLY_GUARDED)
    project.run()
    project.sql(MASK_NAME.format("by_hand"))

    assert project.run("--full-refresh").log.count("dropped the masking policy on NAME") == 1
    status = project.cli("status", "--strict", "--format", "json")
    (warning,) = status.json["warnings"]
    assert (status.code, "by_hand" in warning, "masking policy on NAME" in warning) == (1, True, True)


def test_no_key_ledger_or_backup_shows_another_role_a_masked_value(project, account):
    account.exempt("TRANSFORMER")
    project.source("customers")
    project.load("customers", A, [(1, "Ada")])
    for schema in ("bronze", "analytics"):
        project.sql(f"alter schema {schema} set tag public.pii = 'yes'")
    project.model("customers", LATEST_WINS.replace("'id'", "'name'").replace("by id", "by name"))
    project.run()
    project.run("--full-refresh")
    assert project.rows(backups(project)[0], "name") == [("Ada",)]
    # Its refusal would name the key that vanishes, and is logged in the state.
    project.model("lossy", "select name from {{ source('crm', 'customers') }}", **BY_NAME)
    project.run("-s", "lossy")
    project.model("lossy", "select name from {{ source('crm', 'customers') }} where false", **BY_NAME)
    assert "[vanishing-keys]" in project.dbt("run", "--full-refresh", "-s", "lossy").message["lossy"]
    assert account.analyst("select name from customers") == [("***",)]
    assert account.analyst_sees("Ada") == []

    # dbt's own role owns the backup, and sees no more there than in the table.
    account.exempt()
    with account.double.connect("shop", "analytics", role="TRANSFORMER") as dbts:
        assert dbts.cursor().execute(f"select name from {backups(project)[0]}").fetchall() == [("***",)]

    account.exempt("TRANSFORMER")
    project.add_target("ci", schema="analytics", role="ANALYST", warehouse="compute_wh")
    assert project.cli("check", "-s", "customers", "-t", "ci").code == 0
    status = project.cli("status", "--strict", "-s", "customers", "-t", "ci", "--format", "json")
    assert (status.code, status.json["models"][0]["route"]) == (0, "stream"), status


def test_a_policy_that_comes_later_finds_no_open_backup_and_status_names_the_ledger(project, account):
    account.exempt("TRANSFORMER")
    project.source("customers")
    project.load("customers", A, [(1, "Ada")])
    project.model("customers", LATEST_WINS.replace("'id'", "'name'").replace("by id", "by name"))
    project.run()
    project.run("--full-refresh")
    assert project.cli("status", "--strict").code == 0
    project.sql(MASK_NAME.format("bronze.customers"), MASK_NAME.format("customers"))

    status = project.cli("status", "--strict", "--format", "json")
    assert status.code == 1 and account.analyst_sees("Ada")
    (warning,) = status.json["warnings"]
    project.sql(*warning.split("run: ")[1].rstrip(";").split(";"))
    assert account.analyst_sees("Ada") == []
    assert project.cli("status", "--strict").code == 0

    refused = project.cli("restore", "customers")
    assert refused.code == 2 and "lacks the masking policy on NAME" in refused.stderr
    project.sql(MASK_NAME.format(backups(project)[0]))
    assert project.cli("restore", "customers").code == 0
    assert account.analyst("select name from customers") == [("***",)]
    assert account.analyst_sees("Ada") == []


def test_keep_neither_masks_nor_uncovers_a_kept_row(project, account):
    project.source("customers")
    project.load("customers", A, [(1, "Ada")])
    project.load("customers", B, [(3, "Cy")])
    project.sql("create schema analytics_tagged", "alter schema analytics_tagged set tag public.pii = 'yes'")
    project.model(
        "hooked", ONLY_GUARDED, unique_key="id", meta=KEEP, post_hook=MASK_NAME.format("{{ this }}")
    )
    project.model("tagged", ONLY_GUARDED, unique_key="id", meta=KEEP, schema="tagged")
    project.model("by_hand", ONLY_GUARDED, unique_key="id", meta=KEEP)
    tables = ("hooked", "analytics_tagged.tagged", "by_hand")
    project.run()
    project.sql(MASK_NAME.format("by_hand"))
    project.delete("customers", A)

    result = project.dbt("run", "--full-refresh")
    for name in ("hooked", "tagged", "by_hand"):
        assert "NAME masked, and the kept rows" in result.message[name]
    account.exempt("TRANSFORMER")
    result = project.dbt("run", "--full-refresh")
    assert result.status == {"hooked": "success", "tagged": "success", "by_hand": "error"}
    assert "lacks the masking policy on NAME" in result.message["by_hand"]
    for table in tables:
        assert project.rows(table, "id, name") == [(1, "Ada"), (3, "Cy")]
        assert account.analyst(f"select name from {table}") == [("***",), ("***",)]


def test_masked_values_that_look_alike_clear_no_loss(project, account):
    account.exempt("TRANSFORMER")
    project.source("customers")
    project.load("customers", A, [(1, "Ada")])
    project.load("customers", B, [(1, "Ada Lovelace")])
    for schema in ("bronze", "analytics"):
        project.sql(f"alter schema {schema} set tag public.pii = 'yes'")
    latest = "select id, max_by(name, batch_id) as name from {{ source('crm', 'customers') }} group by id"
    project.model("customers", latest, materialized="incremental", unique_key="id")
    project.run()
    project.delete("customers", B)
    account.exempt()
    assert "[hidden-rows]" in project.dbt("run", "--full-refresh").message["customers"]
    assert project.rows("customers") == [(1, "Ada Lovelace")]


def test_a_role_that_sees_the_state_masked_does_nothing(project, account):
    project.source("customers")
    project.load("customers", A, [(1, "Ada")])
    project.model("customers", LATEST_WINS)
    project.model("plain", ONLY_GUARDED)
    project.run()
    project.delete("customers", A)
    project.sql(
        "alter masking policy public.mask set body -> iff(current_role() = 'SYSADMIN', v, '***')",
        "alter database shop set tag public.pii = 'yes'",
    )
    result = project.dbt("run", "--full-refresh")
    assert [name for name, message in result.message.items() if "masks what this role reads" in message] != []
    assert project.rows("customers", "name") == project.rows("plain", "name") == [("Ada",)]
    check = project.cli("check")
    assert check.code != 0 and "masks what this role reads" in check.stdout, check


def test_nothing_is_archived_or_loaded_in_its_masked_form(project, account):
    archive = Archive(project)
    project.source("customers", **archive.meta)
    project.load("customers", A, [(1, "Ada")])
    project.sql(MASK_NAME.format("bronze.customers"), "create stage bronze.files")
    for command in ("purge", "ddl"):
        refused = project.cli(command, "--apply")
        assert refused.code == 2 and "archive would hold the masks" in refused.stdout + refused.stderr, (
            refused
        )

    project.sql("alter schema {state} set tag public.pii = 'yes'")
    project.engine.put("bronze.files/b.csv", b"id,name\n2,Bo\n")
    refused = project.cli("load", "crm.customers", "--batch", B, "@shop.bronze.files/b.csv")
    assert refused.code == 2 and "masks what this role reads" in refused.stderr, refused
    assert project.rows("bronze.customers", "name") == [("Ada",)]

    account.exempt("TRANSFORMER")
    assert project.cli("ddl", "--apply").code == 0
    (task,) = project.records("show tasks in schema shop.{state}")
    account.exempt()
    project.sql("alter schema {state} unset tag public.pii")
    with pytest.raises(Exception, match="a masking policy now hides values"):
        project.sql(f"execute task {{state}}.{task['name']}")
    account.exempt("TRANSFORMER")
    project.sql(f"execute task {{state}}.{task['name']}")
    assert project.count("bronze.customers") == 0
    assert project.cli("recall", "crm.customers", "--batch", A).code == 0
    assert project.rows("bronze.customers", "name") == [("Ada",)]


def test_clean_drops_a_models_backups_at_once(project):
    project.source("customers")
    project.load("customers", A, [(1, "Ada"), (2, "Bo")])
    project.model("customers", LATEST_WINS.replace("'id'", "'name'").replace("by id", "by name"))
    project.model("other", ONLY_GUARDED.replace("select *", "select id, batch_id"))
    project.run()
    project.load("customers", A, [(2, "Bo")])
    project.run("--full-refresh")
    # As a run leaves it that dies before it has listed its backup.
    project.sql("create table backup__20260101_090000_customers__0123456789ab as select 'Ada' as name")

    def holders():
        return [name for name, rows in project.contents().items() if "Ada" in repr(rows)]

    before = holders()
    assert len(before) >= 3 and all("backup__" in name for name in before)
    assert "would drop" in project.cli("clean", "--backups", "customers").stdout and holders() == before
    assert project.cli("clean", "--backups", "custmers", "--apply").code == 2
    assert project.cli("clean", "--backups", "customers", "--apply").code == 0
    assert holders() == []
    assert project.rows("{state}.backups", "lower(table_key)") == [("analytics.other",)]

    (project.root / "models/other.sql").unlink()
    assert project.cli("clean", "--backups", "other", "--apply").code == 0
    assert project.count("{state}.backups") == 0


@pytest.mark.long
def test_a_mask_that_only_rounds_is_found_and_an_exempt_role_is_let_through(project, account):
    masks = {
        "latitude": ("float", "52.520008", "round(v, 4)"),
        "rate": ("number(20, 10)", "0.123456789", "round(v, 6)"),
        "seen": ("timestamp_ntz", "'2026-01-01 10:11:12.345'", "date_trunc('second', v)"),
        "wakes": ("time", "'06:30:00'", "null"),
    }
    columns = ", ".join(f"{name} {data_type}" for name, (data_type, _, _) in masks.items())
    project.source("customers", columns, **Archive(project).meta)
    values = ", ".join(value for _, value, _ in masks.values())
    project.sql(f"insert into bronze.customers values ({values}, '{A}', '{A}')")
    for name, (data_type, _, body) in masks.items():
        project.sql(
            f"create masking policy public.{name} as (v {data_type}) returns {data_type} -> {body}",
            f"alter table bronze.customers modify column {name} set masking policy public.{name}",
        )
    assert "sees LATITUDE, RATE, SEEN, WAKES" in project.cli("purge", "--apply").output
    for name in masks:
        project.sql(f"alter masking policy public.{name} set body -> v")
    assert project.cli("ddl", "--apply").code == 0


# Each lets the one known value of its type through.
CHOOSY_MASKS = {
    "email": ("varchar", "'ada@shop.com'", "iff(v rlike '[a-z]+@[a-z.]+', '***', v)"),
    "staff": ("varchar(30)", "'ada@shop.com'", "iff(v like '%@shop.com', '***@shop.com', v)"),
    "code": ("varchar", "'AB/1234'", "iff(v rlike 'AB/[0-9]+', 'AB/XXXX', v)"),
    "salary": ("number(9, 2)", "5000", "iff(v < 100000, 0, v)"),
    "born": ("date", "'2015-03-04'", "iff(v > cast('2008-01-01' as date), null, v)"),
}


@pytest.mark.long
def test_a_mask_that_picks_its_values_is_found_and_an_exempt_role_is_let_through(project, account):
    archive = Archive(project)
    columns = ", ".join(f"{name} {data_type}" for name, (data_type, _, _) in CHOOSY_MASKS.items())
    others = "ok boolean, at timestamp_tz, ratio float, doc variant, note varchar(2)"
    project.source("customers", f"id integer, {columns}, {others}", **archive.meta)
    values = ", ".join(value for _, value, _ in CHOOSY_MASKS.values())
    project.sql(
        f"insert into bronze.customers (id, {', '.join(CHOOSY_MASKS)}, note, batch_id, loaded_at) "
        f"values (3, {values}, '**', '{A}', '{A}')",
        "create tag public.choosy",
        "alter table bronze.customers set tag public.choosy = 'yes'",
        "create tag public.contact",
    )

    def exempt(role):
        for name, (_, _, body) in CHOOSY_MASKS.items():
            is_exempt = f"current_role() in ('SYSADMIN', '{role}')"
            project.sql(f"alter masking policy public.{name} set body -> iff({is_exempt}, v, {body})")

    for name, (data_type, _, _) in CHOOSY_MASKS.items():
        project.sql(f"create masking policy public.{name} as (v {data_type}) returns {data_type} -> v")
        change = "set tag public.contact = 'yes'" if name == "email" else f"set masking policy public.{name}"
        project.sql(f"alter table bronze.customers modify column {name} {change}")
    project.sql("alter tag public.contact set masking policy public.email")
    exempt("NOBODY")
    refused = project.cli("purge", "--apply")
    assert refused.code == 2 and "sees BORN, CODE, EMAIL" in refused.output, refused
    assert "SALARY" in refused.output and "STAFF" in refused.output, refused

    exempt("TRANSFORMER")
    # The trial writes ids that this policy hides, and that is no mask.
    project.sql("alter table bronze.customers add row access policy public.own_rows on (id)")
    allowed = project.cli("ddl", "--apply")
    assert allowed.code == 0, allowed
    (task,) = project.records("show tasks in schema shop.{state}")
    project.sql("alter table bronze.customers drop row access policy public.own_rows")
    exempt("NOBODY")
    with pytest.raises(Exception, match="a masking policy now hides values"):
        project.sql(f"execute task {{state}}.{task['name']}")
    exempt("TRANSFORMER")
    project.sql(f"execute task {{state}}.{task['name']}")
    assert project.count("bronze.customers") == 0


# No trial meets these: each masks one of 300 rows, by a value that only that row has.
RARE_MASKS = {
    "name": ("varchar", "iff(v in ('Ida Quill', 'Bo Vane'), 'withheld', v)"),
    "salary": ("number(9, 2)", "iff(v between 5200 and 5300, 0, v)"),
    "score": ("float", "iff(id = 300 and v = 0.5, null, v)"),
    "photo": ("binary", "iff(v = to_binary('C0FFEE', 'HEX'), to_binary('00', 'HEX'), v)"),
}
RARE_ROW = [("Ida Quill", 5250, 0.5, bytearray.fromhex("C0FFEE"))]


def rare_rows(project, **meta):
    columns = ", ".join(f"{name} {data_type}" for name, (data_type, _) in RARE_MASKS.items())
    project.source("customers", f"id integer, {columns}", **meta)
    usual = ", ".join(f"({number})" for number in range(1, 300))
    insert, batch = "insert into bronze.customers select", f"'{A}', '{A}'"
    project.sql(
        f"{insert} column1, 'withheld', 0, null, null, {batch} from (values {usual})",
        f"{insert} 300, 'Ida Quill', 5250, 0.5, to_binary('C0FFEE', 'HEX'), {batch}",
        "create tag public.rare",
    )
    for name, (data_type, _) in RARE_MASKS.items():
        arguments = f"v {data_type}" + ", id int" * (name == "score")
        project.sql(f"create masking policy public.{name} as ({arguments}) returns {data_type} -> v")
    project.sql("alter tag public.rare set masking policy public.name")


def mask_only(project, *names):
    """dbt's role is exempt from the others."""
    for name, (_, body) in RARE_MASKS.items():
        exempt = "'SYSADMIN'" + ", 'TRANSFORMER'" * (name not in names)
        project.sql(
            f"alter masking policy public.{name} set body -> iff(current_role() in ({exempt}), v, {body})"
        )


def set_mask(name):
    using = " using (score, id)" * (name == "score")
    return f"alter table {{}} modify column {name} set masking policy public.{name}{using}"


def rare_row(project, table):
    return project.sql(f"select {', '.join(RARE_MASKS)} from {table} where id = 300")


def test_no_mask_gets_into_an_archive_however_few_values_it_picks(project, account):
    rare_rows(project, **Archive(project).meta)
    project.sql(*(set_mask(name).format("bronze.customers") for name in RARE_MASKS))
    for masked in (["salary"], ["name", "photo", "score"]):
        mask_only(project, *masked)
        refused = project.cli("purge", "--apply")
        named = re.search("this role sees (.*) of SHOP.BRONZE.CUSTOMERS masked", refused.output)
        assert refused.code == 2 and re.findall("[A-Z]+", named[1]) == [name.upper() for name in masked], (
            refused
        )
        assert "could not archive" in refused.output, "the trials let it through"
        assert rare_row(project, "bronze.customers") == RARE_ROW
        assert project.sql("list @bronze.archive") == []

    mask_only(project)
    assert project.cli("purge", "--apply").code == 0
    assert project.count("bronze.customers") == 0
    assert project.cli("recall", "crm.customers", "--batch", A).code == 0
    assert rare_row(project, "bronze.customers") == RARE_ROW


def test_the_task_tests_the_rows_under_a_tag_that_came_after_it(project, account):
    rare_rows(project, **Archive(project).meta)
    assert project.cli("ddl", "--apply").code == 0
    (task,) = project.records("show tasks in schema shop.{state}")
    project.sql("alter schema bronze set tag public.rare = 'yes'")
    mask_only(project, "name")
    with pytest.raises(Exception, match="a masking policy now hides values"):
        project.sql(f"execute task {{state}}.{task['name']}")
    assert (rare_row(project, "bronze.customers"), project.sql("list @bronze.archive")) == (RARE_ROW, [])

    mask_only(project)
    project.sql(f"execute task {{state}}.{task['name']}")
    assert project.count("bronze.customers") == 0
    assert project.cli("recall", "crm.customers", "--batch", A).code == 0
    assert rare_row(project, "bronze.customers") == RARE_ROW


def test_keep_stores_no_mask_however_few_values_it_picks(project, account, double):
    rare_rows(project)
    project.sql(f"insert into bronze.customers (id, batch_id, loaded_at) values (301, '{B}', '{B}')")
    models = ("name", "salary", "score")
    for name in models:
        project.model(
            name, ONLY_GUARDED, unique_key="id", meta=KEEP, post_hook=set_mask(name).format("{{ this }}")
        )
    project.run()
    project.delete("customers", A)
    mask_only(project, *models)
    result = project.dbt("run", "--full-refresh")
    for name in models:
        assert f"sees {name.upper()} masked, and the kept rows" in result.message[name]

    mask_only(project)
    double.fail("count_rewritten_rows", code="000002")
    result = project.dbt("run", "--full-refresh", "-s", "name")
    assert "nothing shows that the kept rows would have their true values" in result.message["name"]
    double.reset_faults()
    project.run("--full-refresh")
    assert [rare_row(project, name) for name in models] == [RARE_ROW] * 3


@pytest.mark.long
def test_rows_that_cannot_be_tested_for_masks_are_not_archived(project, account):
    archive = Archive(project)
    for name in ("places", "frozen"):
        project.source(name, "id integer, name varchar, spot geometry", **archive.meta)
        project.sql(f"insert into bronze.{name} select 1, 'Ada', to_geometry('POINT(1 2)'), '{A}', '{A}'")
    project.sql(
        "create or replace iceberg table bronze.frozen as select * exclude spot from bronze.frozen",
        MASK_NAME.format("bronze.places"),
    )
    account.exempt("TRANSFORMER")
    assert project.cli("ddl", "--apply").code == 0
    tasks = [
        f"execute task {{state}}.{task['name']}"
        for task in project.records("show tasks in schema shop.{state}")
    ]

    project.sql("alter schema bronze set tag public.pii = 'yes'")
    refused = project.cli("purge", "--apply")
    assert refused.code == 2 and "it is an Iceberg table" in refused.output, refused
    assert "geospatial values, such as those of SPOT" in refused.output, refused
    for task in tasks:
        with pytest.raises(Exception, match="cannot be tested for masks"):
            project.sql(task)
    assert project.count("bronze.places") == project.count("bronze.frozen") == 1

    project.sql("alter schema bronze unset tag public.pii", *tasks)
    assert project.count("bronze.places") == project.count("bronze.frozen") == 0


@pytest.mark.long
def test_a_geospatial_column_is_masked_only_for_a_role_that_is_not_exempt(project, account):
    project.source("customers", "id integer, spot geometry")
    project.sql(f"insert into bronze.customers select 1, to_geometry('POINT(1 2)'), '{A}', '{A}'")
    project.model("customers", LATEST_WINS.replace("name", "spot"))
    project.sql(
        "create masking policy public.spot as (v geometry) returns geometry -> v",
        "alter table bronze.customers modify column spot set masking policy public.spot",
    )
    project.run()
    for body, is_masked in (("v", False), ("null", True)):
        project.sql(f"alter masking policy public.spot set body -> {body}")
        assert project.cli("replay", "customers").code == 0
        assert ("saw SPOT of crm.customers masked" in project.run().log) == is_masked


@pytest.mark.long
def test_check_gives_no_count_that_a_mask_has_made(project, account):
    account.exempt("TRANSFORMER")
    project.source("customers")
    project.load("customers", A, [(1, "Ada")])
    project.load("customers", B, [(2, "Bo"), (3, "Cy")])
    read = "from {{ source('crm', 'customers') }}"
    project.model("batched", ONLY_GUARDED, unique_key="id")
    project.model("bare", f"select id, name {read}", materialized="incremental", unique_key="id")
    project.model("named", f"select name {read}", **BY_NAME)
    project.run()
    project.sql(*(MASK_NAME.format(name) for name in ("batched", "bare", "named")))

    def check():
        models = project.cli("check", "--format", "json").json["models"]
        for model in models:
            is_uncounted = model["verdict"] != "safe" and model["rows_at_risk"] is None
            assert is_uncounted == ("cannot be counted, since this role sees NAME" in model["reason"]), model
        return {model["name"]: (model["verdict"], model["rows_at_risk"]) for model in models}

    account.exempt()
    assert check()["named"] == ("unknown", None)
    project.delete("customers", A)
    uncounted = dict.fromkeys(("batched", "bare", "named"), ("unsafe", None))
    assert check() == uncounted | {"batched": ("unsafe", 1)}
    project.sql(
        MASK_NAME.format("bronze.customers"), "alter table batched modify column name unset masking policy"
    )
    assert check() == uncounted
    account.exempt("TRANSFORMER")
    assert check() == dict.fromkeys(uncounted, ("unsafe", 1))


def test_doctor_says_what_it_could_not_try_under_a_policy(project, account):
    project.source("customers", **Archive(project).meta)
    project.add_target("ci", schema="analytics", role="ANALYST", warehouse="compute_wh")
    project.cli("init")

    def notes():
        checks = project.cli("doctor", "--for", "purge", "-t", "ci", "--format", "json").json["checks"]
        return [check["result"] for check in checks if check["what"].startswith("CHANGES")]

    assert notes() == ["ok"]
    project.sql(MASK_NAME.format("bronze.customers"))
    assert notes() == ["ok", "note"]

"""Three batches and a latest-wins model. A has the ids 1 and 2, B has 3 and 4, and C has 2, 5 and 6."""

A, B, C = "2026-01-01", "2026-01-02", "2026-01-03"
IDS = {A: (1, 2), B: (3, 4), C: (2, 5, 6)}
WHOLE = [(1, "a1"), (2, "c2"), (3, "b3"), (4, "b4"), (5, "c5"), (6, "c6")]
CUSTOMERS = "{{ source('crm', 'customers') }}"
READ = "{{ bronzeguard.read(source('crm', 'customers')) }}"
KEYED = "{{ config(materialized='incremental', unique_key='id') }}\n"
NEWEST = "qualify row_number() over (partition by id order by batch_id desc) = 1"
NEW_BATCHES = "{% if is_incremental() %} where batch_id > (select max(batch_id) from {{ this }}) {% endif %}"


def plain(relation):
    return f"{KEYED}select * from {relation} {NEW_BATCHES} {NEWEST}"


PLAIN = plain(CUSTOMERS)
FED = f"{KEYED}select * from {READ} {NEWEST}"


def abc(project, columns="id integer, name varchar", value=lambda id, letter: f"{letter}{id}", **meta):
    project.source("customers", columns, **meta)
    for letter, (batch, ids) in zip("abc", IDS.items(), strict=True):
        project.load("customers", batch, [(id, value(id, letter)) for id in ids])


def tens(project):
    """With 10 in place of each name, for totals."""
    abc(project, "id integer, name integer", lambda *_: 10)


def undeclared(project):
    abc(project, bronze_load_strategy=None, bronze_timestamp_column=None)


def events(project, model):
    return [event["kind"] for event in project.cli("log", "-s", model, "--format", "json").json["events"]]


def purge_a(project):
    """As `purge` would leave it, so that `status` takes the loss for one that was meant."""
    project.delete("customers", A)
    key = project.sql(
        "select min(input_key) from {state}.batch_ledger where lower(input_key) like '%.customers'"
    )[0][0]
    project.sql(f"insert into {{state}}.purge_log values ('{key}', '{A}', 2, '2026-06-02')")


def warnings(project, *words):
    """The models that `status` has a warning for, with all these words in it."""
    found = project.cli("status", "--format", "json").json["warnings"]
    return sorted(warning.partition(":")[0] for warning in found if all(word in warning for word in words))

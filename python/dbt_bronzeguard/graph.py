"""dbt's live graph, cut down to what the binary reads."""

import json
from collections.abc import Mapping
from typing import Any

Node = dict[str, Any]

KINDS = ("model", "source", "snapshot", "seed")
FIELDS = (
    *("unique_id", "resource_type", "name", "source_name", "package_name", "version", "fqn", "tags"),
    *("original_file_path", "patch_path", "relation_name", "language", "depends_on", "meta", "source_meta"),
    *("database", "schema", "identifier", "quoting", "checksum", "alias", "raw_code"),
)
CONFIG_FIELDS = (
    *("materialized", "incremental_strategy", "full_refresh", "unique_key", "meta"),
    *("event_time", "batch_size", "begin", "lookback", "pre-hook", "post-hook"),
    *("incremental_predicates", "predicates", "sql_header", "merge_clauses", "on_schema_change"),
    *("merge_exclude_columns", "merge_update_columns", "merge_update_condition"),
    *("hard_deletes", "invalidate_hard_deletes", "snapshot_meta_column_names"),
)


class Graph:
    def __init__(self, flat: Mapping[str, Mapping[str, Node]]) -> None:
        everything = {**flat["nodes"], **flat["sources"]}
        self.full = {id: node for id, node in everything.items() if node["resource_type"] in KINDS}
        self.nodes = {id: slim(node) for id, node in self.full.items()}
        self._builders = {table_of(node): id for id, node in flat["nodes"].items() if id in self.nodes}

    def above(self, model: str) -> dict[str, Node]:
        """A model and its ancestors. A source leads on to the model that builds its table, if one does."""
        found: dict[str, Node] = {}
        waiting = [model]
        while waiting:
            id = waiting.pop()
            if id in found or id not in self.nodes:
                continue
            node = found[id] = self.nodes[id]
            waiting.extend(node.get("depends_on", {}).get("nodes", ()))
            if node["resource_type"] == "source":
                waiting.append(self._builders.get(table_of(node), id))
        return found


def slim(node: Node) -> Node:
    picked = pick(node, FIELDS) | {"config": pick(node["config"], CONFIG_FIELDS)}
    # `meta` may hold YAML's .inf or .nan, for which JSON has no words.
    return dict(json.loads(json.dumps(picked, default=str), parse_constant=lambda _: None))


def pick(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: values[name] for name in names if values.get(name) is not None}


def table_of(node: Node) -> str:
    return str(node.get("relation_name") or node["unique_id"]).replace('"', "").lower()

use super::*;

/// In `sql`, `@` is the input and `NEWEST` keeps each key's newest row. `own` lists the table's columns.
fn conditions(dialect: Dialect, sql: &str, own: &str) -> String {
    let column = |name: &str| {
        let data_type = match name {
            "at" | "loaded_at" => "TIMESTAMP",
            "id" | "v" => "INTEGER",
            _ => "VARCHAR",
        };
        Column { name: name.to_owned(), data_type: data_type.to_owned() }
    };
    let input = ["id", "v", "s", "at", "batch_id", "loaded_at"].map(column);
    let own = Vec::from_iter(own.split(' ').map(column));
    let sql = sql
        .replace('@', "input")
        .replace("NEWEST", "qualify row_number() over (partition by id order by batch_id desc) = 1");
    let reader = Reader {
        dialect,
        input_columns: &input,
        key: vec!["id".to_owned()],
        batch: vec!["batch_id".to_owned()],
        newest: vec![&input[4], &input[5]],
        own: own.iter().collect(),
    };
    let Some(found) = reader.conditions(&sql, "input") else { return "every row".to_owned() };
    let ranks = found.rankings.iter().flatten();
    let ranks =
        ranks.map(|(own, is_descending)| format!("{}{}", own.name, if *is_descending { ">=" } else { "<=" }));
    let filled = found.filled.iter().map(|own| format!("{}!", own.name));
    let unheld = found.unheld.iter().map(|column| format!("{}?", column.name));
    Vec::from_iter(ranks.chain(filled).chain(unheld)).join(" ")
}

fn assert_all(expected: &str, models: &[&str]) {
    for dialect in Dialect::ALL {
        for sql in models {
            assert_eq!(conditions(dialect, sql, "id result"), expected, "{sql}");
        }
    }
}

#[test]
fn the_newest_row_wins_however_that_is_spelt() {
    assert_all(
        "",
        &[
            "select id, upper(s) as result from @ where v > 0",
            "select * from @ where s <> 'test' NEWEST",
            "select * from @ qualify rank() over w = 1 window w as (partition by id order by loaded_at desc, v)",
            "with a as (select *, batch_id as load from @), b as (select *, row_number() over (partition by a.id \
             order by a.load::int desc nulls last) n from a) select * from b where n = 1 and s <> 'gone'",
            "with n as (select a.*, row_number() over (partition by id order by batch_id desc) as rn from @ as a) \
             select distinct data.* from @ as data natural join n where n.rn = 1",
            "with p(s) as (values ('a')), a as materialized (select * from @) select * from a join p using (s) NEWEST",
            "select * from @ where loaded_at > (select max(loaded_at) from own) NEWEST",
            "select id from @ qualify row_number() over (partition by id order by s:meta.at::timestamp desc) = 1",
            "select id from @ qualify row_number() over (partition by id order by coalesce(at, loaded_at) desc) = 1",
            "select distinct on (id) * from @ order by id, batch_id desc",
            "select * from @ qualify batch_id = max(batch_id) over (partition by id)",
            "select * from @ a where s <> 'x' and batch_id = (select max(batch_id) from @ b where b.id = a.id)",
            "with a as (select * from @ where v > 0) select a.* from a \
             join (select id, max(batch_id) as batch_id from a group by id) as b using (id, batch_id)",
            "select * from @ a where not exists (select 1 from @ b where b.id = a.id and b.batch_id > a.batch_id)",
            "select * from @ left join (select s, count(*) as n from plans group by 1) as p using (s) NEWEST",
            "with a as (select * from @ NEWEST) select id, sum(price) from a join plans using (s) group by 1",
            "select * from (select id, batch_id, sum(v) as result from @ group by 1, 2) NEWEST",
        ],
    );
}

#[test]
fn any_lost_row_may_count_in_a_total_a_test_or_a_ranking_that_leaves_no_trace() {
    assert_all(
        "every row",
        &[
            "with e as (select id, case when s = 'a' then v else 0 end as paid from @) select id, sum(paid) from e group by 1",
            "select id from @ where s = 'a' group by 1 having count(*) > 2",
            "select id, max(v) > 9 as result from @ group by 1",
            "select id, stddev_pop(v) as result from @ group by all",
            "select id, lag(v) over (partition by id order by batch_id) as result from @ NEWEST",
            "select id from @ qualify row_number() over (partition by id order by batch_id) = 1",
            "select id from @ qualify row_number() over (partition by id order by s = 'a' desc, batch_id desc) = 1",
            "select id from (select *, iff(s = 'a', 1, 0) as p from @) qualify rank() over (partition by id order by p desc) = 1",
            "select * from @ where id not in (select id from @ where s = 'a') NEWEST",
            "select * from @ a left join @ b on a.id = b.id and b.s = 'a' NEWEST",
            "select id from @ except select id from @ where s = 'a'",
            "select * from (select * from @ NEWEST) a left join (select * from @ where s = 'a' NEWEST) b using (id)",
            "select id, sum(v) from (select * from @ qualify rank() over (partition by id, s order by batch_id desc) = 1) group by 1",
            "select id from @ join plans using (s) qualify row_number() over (partition by id order by priority, batch_id desc) = 1",
            "select (",
        ],
    );
}

#[test]
fn a_value_that_the_table_holds_must_not_fall_back() {
    let by = |order| format!("qualify row_number() over (partition by id order by {order}) = 1");
    for (sql, own, expected) in [
        ("select id, max((s = 'a')::int) as ever from @ group by 1".to_owned(), "id ever", "ever>= ever!"),
        ("select id, min(at)::date first from @ group by 1".to_owned(), "id first", "first<= first!"),
        (format!("select id, at as seen from @ {}", by("at desc, v")), "id seen", "seen>="),
        (format!("select * from @ {}", by("s, at desc")), "id s at", "s<= at>="),
        (format!("select id, s from @ {}", by("s = 'a' desc, batch_id desc")), "id s", ""),
        (format!("select id, s from @ {}", by("at desc")), "id s", "at?"),
        (
            "select id, last_value(s) ignore nulls over (partition by id order by batch_id) as t from @ NEWEST".to_owned(),
            "id t",
            "t!",
        ),
    ] {
        assert_eq!(conditions(Dialect::ALL[0], &sql, own), expected, "{sql}");
    }
}

#[test]
fn on_duckdb_max_by_can_give_an_older_value() {
    let sql = "select id, max_by(s, batch_id) as result, max(loaded_at) from @ group by 1";
    let found =
        ["duckdb", "snowflake"].map(|name| conditions(Dialect::of_adapter(name).unwrap(), sql, "id result"));
    assert_eq!(found, ["result!", ""]);
}

#[test]
fn only_a_window_that_surely_spans_keys_is_wide() {
    let key = ["id", "batch_id"].map(str::to_owned).to_vec();
    for dialect in Dialect::ALL {
        let reader = Reader {
            dialect,
            input_columns: &[],
            key: key.clone(),
            batch: Vec::new(),
            newest: Vec::new(),
            own: Vec::new(),
        };
        for (column, wide) in [
            ("lead(batch_id) over (partition by id order by batch_id)", Some("lead")),
            ("round(sum(sum(v)) over (order by id))", Some("sum")),
            ("last_value(v) ignore nulls over ()", Some("last_value")),
            ("row_number() over (partition by id, batch_id order by id, at)", None),
            ("row_number() over (partition by event order by batch_id desc)", None),
            ("row_number() over (partition by id order by at desc)", None),
            ("v / (select sum(v) from input)", Some("sum")),
            ("(select max(v) from input as other where other.id = input.id)", None),
            ("(select count(*) over () from lookup)", None),
        ] {
            let found = reader.reach(&format!("select {column} from input"), "input").wide_window;
            assert_eq!(found.as_deref(), wide, "{column}");
        }
    }
}

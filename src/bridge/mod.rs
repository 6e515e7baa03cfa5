//! The way in from dbt: a request on stdin, questions and answers, then a result or a failure.

mod lent;
mod operations;
mod request;

use std::io::{BufRead, stdin, stdout};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::app::{Session, hooks};
use crate::outcome::Outcome;
use crate::run::DbtRun;
use crate::warehouse::line::{self, PROTOCOL};
use crate::warehouse::{Dialect, Warehouse};
use lent::{LentConnection, RunningDbt};
use request::{CompileTimeRequest, HookRequest};

/// Until the plugin closes the pipe. Nothing is kept from one request to the next.
pub fn serve() -> Result<Outcome> {
    while !stdin().lock().fill_buf().context("could not read from Python")?.is_empty() {
        let reply = match answer() {
            Ok(result) => json!({ "result": result }),
            Err(error) => json!({ "failure": plain(&format!("{error:#}")) }),
        };
        line::send(&mut stdout(), &reply)?;
    }
    Ok(Outcome::Done)
}

fn answer() -> Result<String> {
    let (request, compile_time) = receive()?;
    if let Some(CompileTimeRequest { adapter, sql, mut sent }) = compile_time {
        let sql = sent.sort(Dialect::of_adapter(&adapter)?, &sql);
        return Ok(json!({"sql": sql, "sent": sent}).to_string());
    }
    let HookRequest { action, details, project, options, recalled, in_transaction, run } =
        serde_json::from_str(request.get()).context("could not understand dbt's request")?;
    let project = project.into_project()?;
    let mut warehouse = Warehouse::new(Box::new(LentConnection), project.target.dialect);
    warehouse.in_transaction = in_transaction;
    let dbt = Box::new(RunningDbt {
        options,
        target: project.target.name.clone(),
        invocation: run.invocation.clone(),
        recalled,
    });
    act(&mut Session { project: &project, warehouse, dbt }, &action, details, &run)
}

/// Does what a macro asks, whether the plugin or `bronzeguard dbt` has carried its request.
pub fn act(session: &mut Session, action: &str, details: Value, run: &DbtRun) -> Result<String> {
    let project = session.project;
    let nothing = |()| String::new();
    let outcome = match action {
        "start" | "record" | "end" if project.is_scratch() => Ok(String::new()),
        "guard" if project.is_scratch() => hooks::scratch::guard(session, run).map(nothing),
        "start" => hooks::start(session, run).map(nothing),
        "read" => hooks::read::subquery(session, run, &serde_json::from_value(details)?),
        "place_reads" => hooks::read::place(session, run, &serde_json::from_value(details)?),
        "guard" => hooks::guard::run(session, run, &serde_json::from_value(details)?),
        "record" => hooks::record::run(session, run).map(nothing),
        "end" => hooks::end(session, run).map(nothing),
        "check" | "status" | "replay" | "allow" | "purge" | "recall" => {
            operations::run(session, action, details).map(nothing)
        }
        other => bail!("bronzeguard has no action {other}"),
    };
    outcome.map_err(|error| anyhow::anyhow!(session.warehouse.name_role(format!("{error:#}"))))
}

/// The protocol is checked first, since nothing else in another version's request can be trusted.
fn receive() -> Result<(Box<RawValue>, Option<CompileTimeRequest>)> {
    #[derive(Deserialize)]
    struct Envelope {
        protocol: u32,
        compile_time: Option<CompileTimeRequest>,
    }

    let text: Box<RawValue> = line::receive(&mut stdin().lock())?;
    let Envelope { protocol, compile_time } =
        serde_json::from_str(text.get()).context("the request names no protocol")?;
    ensure!(
        protocol == PROTOCOL,
        "bronzeguard's plugin speaks protocol {protocol}, and its binary ({}) speaks {PROTOCOL}. \
         Install bronzeguard again from its wheel or a checkout, and unset BRONZEGUARD_BIN",
        env!("CARGO_PKG_VERSION")
    );
    Ok((text, compile_time))
}

/// dbt decides about colour in its own log.
pub fn plain(text: &str) -> String {
    crate::annotation::defused(&anstream::adapter::strip_str(text).to_string())
}

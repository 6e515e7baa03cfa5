use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, output};
use crate::outcome::Outcome;

/// Print a script that completes commands and options in a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(bronzeguard completions bash)")]
pub struct CompletionsArgs {
    /// The shell to write for
    shell: Shell,
}

pub fn run(args: &CompletionsArgs) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "bronzeguard", &mut script);
    output::verbatim(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Done)
}

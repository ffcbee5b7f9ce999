//! `tersely mcp wrap`

use std::ffi::OsString;

use tersely_proxy::mcp::{Endpoint, Options, wrap_command, wrap_url};
use tersely_system::process::command_for;
use tracing::debug;

use super::budget;
use crate::cli::failure::{Failure, Result};
use crate::cli::model_options::key_from_env;
use crate::cli::rewrite_options::{McpOptions, SelectionOption};

/// Proxy an MCP server, and rewrite its tool results in fewer tokens
///
/// All other messages pass through. The text of a file, and a result that wouldn't get smaller, stay
/// as they are. `tersely stats` shows what it saved.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely mcp wrap -- npx -y @modelcontextprotocol/server-memory
  tersely mcp wrap --budget 4000 --skip 'get_*' -- ./server --stdio
  tersely mcp wrap --url https://mcp.example.com/mcp --bearer-env EXAMPLE_TOKEN")]
pub(crate) struct Args {
    /// The command that starts the server, after `--`
    #[arg(
        value_name = "COMMAND",
        trailing_var_arg = true,
        required_unless_present = "url",
        conflicts_with = "url"
    )]
    command: Vec<OsString>,

    /// Reach a server over Streamable HTTP
    #[arg(long)]
    url: Option<String>,

    /// Send this header. Other users of the machine can see it, so use --header-env for a key. May be repeated
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", conflicts_with = "command")]
    headers: Vec<String>,

    /// Send a header whose value is in this variable. May be repeated
    #[arg(long, value_name = "NAME=VARIABLE", conflicts_with = "command")]
    header_env: Vec<String>,

    /// Send the token in this variable as `Authorization: Bearer`
    #[arg(long, value_name = "VARIABLE", conflicts_with = "command")]
    bearer_env: Option<String>,

    /// Never move `structuredContent` into the text. Only the text is packed
    #[arg(long)]
    keep_structured: bool,

    #[command(flatten)]
    selection: SelectionOption,

    /// Page a result that has more tokens than this, and add a tool that fetches the rest
    #[arg(long, value_name = "TOKENS", value_parser = budget)]
    budget: Option<usize>,

    /// The server's name in `tersely stats` [default: the one that it gives itself]
    #[arg(long)]
    name: Option<String>,

    #[command(flatten)]
    rewriting: McpOptions,

    /// Marks what `tersely install` wrapped, and says what a remote server's entry was
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "")]
    installed: Option<String>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let options = Options {
        rewriter: args.rewriting.rewriter(args.selection.load())?,
        keep_structured: args.keep_structured,
        budget: args.budget,
        name: args.name.clone(),
        ledger: args.rewriting.ledger(),
    };

    // A URL, a header and a command's arguments may each hold a key, so only the transport is logged.
    if let Some(url) = &args.url {
        debug!(transport = "http", "wrapping a server");
        let endpoint = Endpoint::new(url, &args.all_headers()?).map_err(Failure::usage)?;
        return wrap_url(endpoint, &options).map_err(Failure::new);
    }

    debug!(transport = "stdio", "wrapping a server");
    let Some((program, arguments)) = args.command.split_first() else {
        return Err(Failure::usage("give a COMMAND or --url"));
    };

    let mut command = command_for(program);
    command.args(arguments);
    wrap_command(command, &options).map_err(Failure::new)
}

impl Args {
    fn all_headers(&self) -> Result<Vec<String>> {
        let mut headers = self.headers.clone();
        for pair in &self.header_env {
            let Some((name, variable)) = pair.split_once('=') else {
                return Err(Failure::usage("--header-env takes NAME=VARIABLE"));
            };
            headers.push(format!("{name}: {}", key_from_env(variable)?));
        }

        if let Some(variable) = &self.bearer_env {
            headers.push(format!("Authorization: Bearer {}", key_from_env(variable)?));
        }
        Ok(headers)
    }
}

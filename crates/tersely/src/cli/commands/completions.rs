//! `tersely completions`

use clap_complete::Shell;

use crate::cli::failure::Result;
use crate::cli::output;

/// Print the script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely completions bash > ~/.local/share/bash-completion/completions/tersely
  tersely completions zsh > ~/.zfunc/_tersely
  tersely completions fish > ~/.config/fish/completions/tersely.fish")]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

pub(crate) fn run(args: &Args, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "tersely", &mut script);
    output::exactly(&String::from_utf8_lossy(&script))
}

//! The `tersely` command. It lives in the library, so that the Python package can hold it too.

fn main() -> std::process::ExitCode {
    tersely::cli::run(std::env::args_os().collect(), None).into()
}

//! Which words of a command name a program or are run as code, also through `env`, `xargs` or `sh -c`.

use super::Refusal;

/// Stands in a word for data of any kind.
pub(super) const DATA: char = '\u{fdd2}';
/// Stands for data that is one word with no special character, and no option.
pub(super) const PLAIN_DATA: char = '\u{fdd3}';
/// Stands for data with no special character, which may be options or several words.
pub(super) const PLAIN_WORDS: char = '\u{fdd4}';

/// Programs that run their arguments as a command. Each has the short options that take a value, and the
/// number of operands before that command.
const LAUNCHERS: [(&str, &str, usize); 19] = [
    ("builtin", "", 0),
    ("bunx", "", 0),
    ("busybox", "", 0),
    ("chroot", "", 1),
    ("command", "", 0),
    ("doas", "uC", 0),
    ("env", "uC", 0),
    ("exec", "a", 0),
    ("flock", "wE", 1),
    ("nice", "n", 0),
    ("nohup", "", 0),
    ("npx", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "ioe", 0),
    ("sudo", "ugChpDRT", 0),
    ("time", "fo", 0),
    ("timeout", "ks", 1),
    ("uvx", "pw", 0),
    ("xargs", "adEILnPs", 0),
];

/// Programs that are launchers with this subcommand.
const LAUNCHING_COMMANDS: [(&str, &str); 8] = [
    ("bundle", "exec"),
    ("npm", "exec"),
    ("pdm", "run"),
    ("pipenv", "run"),
    ("pnpm", "dlx"),
    ("pnpm", "exec"),
    ("poetry", "run"),
    ("uv", "run"),
];

/// Programs whose first operand is a script or code. Each has the short options that take a value, and
/// those that make the operand code.
const INTERPRETERS: [(&[&str], &str, &str); 6] = [
    (&["sh", "bash", "dash", "ash", "zsh", "ksh", "fish"], "oO", "c"),
    (&["python", "pypy"], "WX", "cm"),
    (&["node", "nodejs"], "r", "ep"),
    (&["perl", "ruby"], "I", "eE"),
    (&["php"], "d", "r"),
    (&[".", "source"], "", ""),
];

const AWKS: [&str; 3] = ["awk", "gawk", "mawk"];
/// Programs that join all their arguments into code.
const EVALUATORS: [&str; 6] = ["eval", "trap", "alias", "let", "watch", "su"];
/// Builtins whose arguments name variables, such as `PATH`.
const SETTERS: [&str; 3] = ["export", "readonly", "local"];

fn has_data(word: &str) -> bool {
    word.contains([DATA, PLAIN_DATA, PLAIN_WORDS])
}

/// Data may say which folder a program is in, but not which program it is.
fn names_program_by_data(word: &str) -> bool {
    word.rsplit('/').next().is_some_and(has_data)
}

/// `python` for `/usr/bin/python3.12`.
fn program_name(word: &str) -> &str {
    let file = word.rsplit('/').next().unwrap_or(word);
    let name = file.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if name.is_empty() { file } else { name }
}

/// `reads_data` says whether data comes on the command's stdin.
pub(super) fn check(mut words: Vec<String>, reads_data: bool) -> Result<(), Refusal> {
    while let Some((program, arguments)) = words.split_first() {
        if names_program_by_data(program) {
            return Err(Refusal::Program);
        }

        let name = program_name(program);
        if let Some((subcommand, rest)) = arguments.split_first()
            && LAUNCHING_COMMANDS.contains(&(name, subcommand))
        {
            words = launched_by(&(name, "pw", 0), rest)?.to_vec();
            continue;
        }

        let Some(launcher) = LAUNCHERS.iter().find(|(launcher, ..)| *launcher == name) else {
            return check_arguments(name, arguments, reads_data);
        };
        let mut command = launched_by(launcher, arguments)?.to_vec();
        // xargs puts what it reads in place of `{}`, or after the command's words.
        if name == "xargs" && reads_data && !command.is_empty() {
            for word in &mut command {
                *word = word.replace("{}", &DATA.to_string());
            }
            command.push(DATA.into());
        }
        words = command;
    }
    Ok(())
}

/// Splits arguments into the leading options, with their values, and the rest.
fn split_options<'w>(arguments: &'w [String], with_value: &str) -> (&'w [String], &'w [String]) {
    let mut count = 0;
    while let Some(option) = arguments.get(count).filter(|word| word.starts_with(['-', '+'])) {
        let takes_next = !option.starts_with("--") && option.ends_with(|c| with_value.contains(c));
        count += if takes_next { 2 } else { 1 };
    }
    arguments.split_at(count.min(arguments.len()))
}

fn launched_by<'w>(
    &(name, with_value, operands): &(&str, &str, usize),
    arguments: &'w [String],
) -> Result<&'w [String], Refusal> {
    let (options, rest) = split_options(arguments, with_value);
    // `command -v` only looks a name up.
    if name == "command" && options.iter().any(|option| option.contains(['v', 'V'])) {
        return Ok(&[]);
    }
    // `env -S…` splits its value into a command.
    if options.iter().any(|option| option.starts_with('-') && has_data(option)) && name == "env" {
        return Err(Refusal::Program);
    }

    // The value of a long option, as in `sudo --user root`, would pass for the program.
    let is_unclear = options
        .last()
        .is_some_and(|last| last.starts_with("--") && last.len() > 2 && !last.contains('='));
    let mut command = rest.get(operands..).unwrap_or(&[]);
    if is_unclear && command.get(1).is_some_and(|word| names_program_by_data(word)) {
        return Err(Refusal::Program);
    }

    // Assignments, as in `env A=1 tool`, come before the program.
    while let Some((first, after)) = command.split_first()
        && first.split_once('=').is_some_and(|(variable, _)| !has_data(variable))
    {
        command = after;
    }

    // `flock FILE -c CODE` hands the code to a shell.
    if command.first().is_some_and(|word| word == "-c") && command.iter().any(|word| has_data(word))
    {
        return Err(Refusal::Code(name.into()));
    }
    Ok(command)
}

fn check_arguments(name: &str, arguments: &[String], reads_data: bool) -> Result<(), Refusal> {
    // ssh joins its arguments, and the remote shell splits them again.
    if name == "ssh" && arguments.iter().any(|word| word.contains([DATA, PLAIN_WORDS])) {
        return Err(Refusal::NotPlain(name.into()));
    }
    // just writes a recipe's arguments into its shell code. Before the recipe, they are its own options.
    if name == "just" {
        let follows_recipe =
            arguments.first().is_some_and(|word| !word.starts_with('-') && !has_data(word));
        let refused: &[char] = if follows_recipe { &[DATA] } else { &[DATA, PLAIN_WORDS] };
        if arguments.iter().any(|word| word.contains(refused)) {
            return Err(Refusal::NotPlain(name.into()));
        }
    }
    if name == "find" {
        let actions = arguments.split(|word| ["-exec", "-execdir", "-ok"].contains(&word.as_str()));
        for command in actions.skip(1) {
            check(command.to_vec(), false)?;
        }
        return Ok(());
    }

    let interpreter = INTERPRETERS.iter().find(|(names, ..)| names.contains(&name));
    let runs_data = if let Some(&(_, with_value, for_code)) = interpreter {
        interprets_data(arguments, with_value, for_code, reads_data)
    } else if AWKS.contains(&name) {
        let (options, operands) = split_options(arguments, "vFf");
        !options.iter().any(|option| option == "-f")
            && operands.first().is_some_and(|code| has_data(code))
    } else if SETTERS.contains(&name) {
        arguments.iter().any(|word| word.split('=').next().is_some_and(has_data))
    } else {
        EVALUATORS.contains(&name) && arguments.iter().any(|word| has_data(word))
    };
    if runs_data { Err(Refusal::Code(name.into())) } else { Ok(()) }
}

fn interprets_data(
    arguments: &[String],
    with_value: &str,
    for_code: &str,
    reads_data: bool,
) -> bool {
    let (options, operands) = split_options(arguments, with_value);
    // After `node --test`, the operands choose among the project's tests.
    if options.iter().any(|option| option == "--test") {
        return false;
    }
    // After `sh -s` or `python -`, the code comes on stdin and the operands are its arguments.
    let stdin_flag = options.iter().position(|option| option == "-s" || option == "-");
    if options[..stdin_flag.unwrap_or(options.len())].iter().any(|option| has_data(option)) {
        return true;
    }

    let is_code = options.iter().any(|option| match option.strip_prefix("--") {
        Some(long) => matches!(long, "eval" | "print" | "command"),
        None => option.starts_with('-') && option.contains(|c| for_code.contains(c)),
    });
    if stdin_flag.is_some() && !is_code {
        return reads_data;
    }
    match operands.first() {
        None => reads_data,
        Some(code) if is_code => has_data(code),
        Some(script) => names_program_by_data(script),
    }
}

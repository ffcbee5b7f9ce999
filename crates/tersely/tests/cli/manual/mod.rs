//! Runs the examples of the manual. The doctests run those in Rust, and each package its own.
//!
//! CONTRIBUTING.md says how each kind of block is checked.

mod shown;

use std::path::{Path, PathBuf};

use self::shown::Ids;
use crate::scratch::Scratch;

/// Has `tersely` read its arguments and do nothing.
const DRY: &str = r#"tersely() {
    local name=$1
    for word; do
        shift
        # What follows these words is another program's.
        case $name:$word in *:--|launch:claude|launch:codex|launch:gemini|launch:opencode|launch:copilot) set -- "$@" --help;; esac
        set -- "$@" "$word"
    done
    command tersely "$@" --help >/dev/null
}"#;

/// Has a block go on in the folder, and with the variables, that the block before it left.
const SAME_SHELL: &str = r#"[ ! -f "$SHELL_STATE" ] || . "$SHELL_STATE"
trap '{ declare -p | grep "^declare -- [a-z]\|^declare -x TERSELY_" || true; printf "cd %q" "$PWD"; } >"$SHELL_STATE"' EXIT"#;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = walkdir::WalkDir::new(root().join("docs"));
    let docs = docs.into_iter().map(|entry| entry.unwrap().into_path());
    let others = [
        "README.md",
        "ARCHITECTURE.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "bindings/python/README.md",
        "bindings/node/README.md",
    ]
    .map(|name| root().join(name));
    let pages =
        docs.chain(others).filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap().replace("\r\n", "\n")))
        .collect()
}

/// A fenced block of a page.
struct Block<'p> {
    kind: &'p str,
    text: &'p str,
    /// Whether no prose stands between it and the block before it.
    follows_block: bool,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let parts: Vec<_> = page.split("\n```").collect();
    let mut blocks = Vec::new();
    for [prose, fenced] in parts.as_chunks().0 {
        let (kind, text) = fenced.split_once('\n').unwrap();
        blocks.push(Block { kind, text, follows_block: prose.trim().is_empty() });
    }
    blocks
}

#[track_caller]
fn shell(scratch: &Scratch, script: &str) -> String {
    let own = Path::new(env!("CARGO_BIN_EXE_tersely")).parent().unwrap().to_owned();
    let path = std::env::join_paths(
        [own].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    )
    .unwrap();
    let ran = scratch
        .program("bash")
        .args(["-e", "-o", "pipefail", "-c", &format!("{SAME_SHELL}\n{script}")])
        .env("SHELL_STATE", scratch.path(".shell-state"))
        .env("PATH", path)
        .output()
        .unwrap();
    let printed = String::from_utf8(ran.stdout).unwrap();
    assert!(ran.status.success(), "{script}\n{printed}{}", String::from_utf8_lossy(&ran.stderr));
    printed
}

fn with_examples() -> Scratch {
    let scratch = Scratch::new().with("tersely.toml", "");
    assert!(
        scratch
            .program("cp")
            .arg("-R")
            .arg(root().join("examples"))
            .arg(".")
            .status()
            .unwrap()
            .success()
    );
    scratch
}

fn check_flags(scratch: &Scratch, text: &str) -> usize {
    let commands = text.lines().map(str::trim).filter(|line| line.starts_with("tersely "));
    let commands: Vec<_> = commands
        .map(|line| {
            [" > ", " < ", " | ", " & "]
                .iter()
                .fold(line, |line, end| line.split(end).next().unwrap())
        })
        .collect();
    shell(scratch, &format!("{DRY}\n{}", commands.join("\n")));
    commands.len()
}

#[test]
fn the_commands_of_each_page_run() {
    let mut ran = 0;
    for (path, page) in pages() {
        let is_guide = path.parent().unwrap().ends_with("guides");
        let scratch = if is_guide { Scratch::new() } else { with_examples() };
        let mut ids = Ids::default();

        let blocks = blocks(&page);
        for (index, &Block { kind, text, .. }) in blocks.iter().enumerate() {
            match kind {
                "sh" => {
                    let printed = shell(&scratch, &format!("{{ {}\n}} 2>&1", ids.put_in(text)));
                    let next = blocks.get(index + 1);
                    if let Some(Block { kind: "text", text: shown, follows_block: true }) = next {
                        assert!(ids.matches(shown, &printed), "{text}\nprinted\n{printed}");
                    }
                }
                "sh outside" => _ = check_flags(&scratch, text),
                "acl" => {
                    assert_eq!(scratch.pipe("check --dialect acl", text).status, Some(0), "{text}");
                }
                _ => continue,
            }
            ran += 1;
        }
    }
    assert!(ran > 20, "only {ran} blocks were found");
}

#[test]
fn the_examples_in_the_help_have_real_flags() {
    let (scratch, mut checked) = (Scratch::new(), 0);
    let help = scratch.run("--help").data();
    let names = help
        .split("\nOptions:")
        .next()
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.chain([""]) {
        let own = scratch.run(&format!("{name} --help")).data();
        checked += check_flags(
            &scratch,
            own.split_once("\nExamples:").map_or("", |(_, examples)| examples),
        );
    }
    assert!(checked > 60, "only {checked} examples were found");
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let readme = pages().into_iter().find(|(path, _)| *path == root().join("README.md")).unwrap().1;
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run -q -- ")).unwrap();
    let blocks = blocks(&readme).into_iter().filter(|block| block.kind == "text");
    let shown: Vec<_> = blocks.map(|block| block.text).collect();
    let [before, after, stats] = shown[..] else { panic!("it has three blocks") };

    let scratch = with_examples();
    let printed = shell(&scratch, &format!("{{ tersely {command}\n}} 2>&1"));
    assert!(printed.trim_end().ends_with(stats), "{printed}");
    for (excerpt, file) in [(before, "examples/conversation.json"), (after, "shrunk.json")] {
        let request = shell(&scratch, &format!("cat {file}"));
        for line in excerpt.lines().filter(|line| *line != "…") {
            let escaped = serde_json::to_string(line).unwrap();
            assert!(request.contains(&escaped[1..escaped.len() - 1]), "{line}");
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (path, page) in pages() {
        let prose: String = page.split('`').step_by(2).collect();
        for link in prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{link} in {}",
                path.display()
            );
        }
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = r#"eval "$(tersely completions bash)"
        COMP_WORDS=(tersely serve --lis) COMP_CWORD=2; _tersely tersely --lis serve; echo "${COMPREPLY[@]}""#;
    assert_eq!(shell(&Scratch::new(), script), "--listen\n");
}

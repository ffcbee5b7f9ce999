//! `tersely install`, `uninstall` and `doctor`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[cfg(unix)]
use crate::mcp_client::Client;
use crate::scratch::Scratch;

#[cfg(unix)]
const PROGRAM: &str = env!("CARGO_BIN_EXE_tersely");
const HOSTS: [(&str, &str); 4] = [
    ("claude", ".mcp.json"),
    ("codex", ".codex/config.toml"),
    ("cursor", ".cursor/mcp.json"),
    ("gemini", ".gemini/settings.json"),
];

const JSON: &str = r#"{
    // mine
    "theme": "dark",
    "mcpServers": {
        "db": { "command": "db-mcp", "args": ["--port", "5"], "env": { "KEY": "sk-9" } },
        "bare": {
            "command": "bare\/mcp" // no arguments
        },
        "none": {"args": [ ], "command": "none"},
        "web": {
            "type": "http",
            "url": "https://example.com/mcp",
            "headers": { "Authorization": "Bearer sk-9", "X-Team": "${TEAM}" }
        }
    }
}
"#;
const TOML: &str = r#"# mine
model = 'o9'

[mcp_servers]
none = { args = [], command = "none" }
bare.command = 'bare/mcp' # no arguments

[mcp_servers.db]
command = "db-mcp"
args = [
  "--port", # why
  "5",
]

[mcp_servers.web]
url = "https://example.com/mcp"
bearer_token_env_var = "TOKEN"

[mcp_servers.web.http_headers]
X-Key = "sk-9""#;

fn settings(host: &str) -> &'static str {
    if host == "codex" { TOML } else { JSON }
}

/// Every file and folder.
fn tree(scratch: &Scratch) -> BTreeMap<String, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(scratch.path("")).into_iter().map(Result::unwrap);
    let name =
        |path: &std::path::Path| path.strip_prefix(scratch.path("")).unwrap().display().to_string();
    entries.map(|entry| (name(entry.path()), std::fs::read(entry.path()).ok())).collect()
}

fn read(scratch: &Scratch, file: &str) -> String {
    std::fs::read_to_string(scratch.path(file)).unwrap()
}

#[track_caller]
fn done(scratch: &Scratch, command: &str) -> String {
    let outcome = scratch.run(command);
    assert_eq!(outcome.status, Some(0), "{command}: {}{}", outcome.stdout, outcome.stderr);
    outcome.stdout
}

#[track_caller]
fn there_and_back(scratch: &Scratch, site: &str, flags: &str) {
    let before = tree(scratch);
    let plan = done(scratch, &format!("install {site} --dry-run {flags}"));
    assert!(!plan.is_empty() && tree(scratch) == before);
    assert_eq!(done(scratch, &format!("install {site} {flags}")), plan);
    let installed = tree(scratch);
    assert_eq!(
        (
            done(scratch, &format!("install {site} {flags}")),
            done(scratch, &format!("install {site}"))
        ),
        Default::default()
    );
    assert!(tree(scratch) == installed && installed != before);
    done(scratch, &format!("uninstall {site}"));
    let shown = |tree: BTreeMap<_, Option<Vec<u8>>>| {
        Vec::from_iter(
            tree.into_iter()
                .map(|(name, bytes)| (name, bytes.map(|bytes| bytes.escape_ascii().to_string()))),
        )
    };
    assert_eq!(shown(tree(scratch)), shown(before), "{site}");
}

#[test]
fn uninstall_leaves_nothing_of_an_install_in_an_empty_place() {
    for (host, _) in HOSTS {
        let scratch = Scratch::new().with("home/.profile", "");
        there_and_back(&scratch, host, "--as ann");
        there_and_back(&scratch, &format!("{host} --user"), "");
    }
}

#[test]
fn uninstall_gives_back_every_byte_however_a_file_was_saved() {
    let savings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let hooks = r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}],"PostToolUse":[]}}"#;
    for ((host, file), saved) in
        HOSTS.into_iter().flat_map(|host| savings.map(|saved| (host, saved)))
    {
        let scratch = Scratch::new()
            .with(file, saved(settings(host)))
            .with(".claude/settings.json", saved(hooks));
        let scratch = ["CLAUDE.md", "AGENTS.md", "GEMINI.md"]
            .iter()
            .fold(scratch, |scratch, file| scratch.with(file, saved("# Mine\ntext")));
        there_and_back(&scratch, host, "--as ann --wrap db,bare none web");
    }
}

#[test]
fn what_was_there_but_empty_stays() {
    for content in ["", "\n", "{}", "{\n}\n", "{\"mcpServers\": {}, \"hooks\": {}}", "// none yet"]
    {
        let scratch = Scratch::new()
            .with(".mcp.json", content)
            .with(".claude/settings.json", content)
            .with("CLAUDE.md", "");
        std::fs::create_dir(scratch.path(".claude/commands")).unwrap();
        there_and_back(&scratch, "claude", "");
    }
}

#[cfg(unix)]
#[test]
fn each_host_gets_its_own_form() {
    let mut shown = String::new();
    for (host, file) in HOSTS {
        let scratch = Scratch::new().with(file, settings(host));
        shown += &done(&scratch, &format!("install {host} --wrap db bare web"));
        for file in [file, ".claude/settings.json", "GEMINI.md"]
            .into_iter()
            .filter(|file| scratch.path(file).exists())
        {
            shown +=
                &format!("\n{}\n\n", read(&scratch, file).replace(PROGRAM, "tersely").trim_end());
        }
        let holds_key = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains("sk-9");
        assert_eq!(tree(&scratch).values().flatten().filter(|bytes| holds_key(bytes)).count(), 1);
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn an_error_names_its_place_and_changes_no_file() {
    let legacy = r#"{"mcpServers":{"old":{"type":"sse","url":"https://example.com/sse"},"signed":{"url":"https://example.com","oauth":{}}}}"#;
    for (file, content, command, cause) in [
        (
            ".claude/settings.json",
            "{\n  \"key\": \"sk-9\" \"b\": 1}",
            "claude",
            "settings.json, line 2, column 16",
        ),
        (".codex/config.toml", "a = 1\nkey = sk-9", "codex", "config.toml, line 2, column 7"),
        (".mcp.json", "[]", "claude", "line 1, column 1: expected a table"),
        (
            ".claude/settings.json",
            r#"{"hooks":{"Stop":{}}}"#,
            "claude",
            "column 18: expected a list",
        ),
        (".mcp.json", r#"{"mcpServers":{"tersely":{"command":"mine"}}}"#, "claude", "didn't write"),
        (".mcp.json", JSON, "claude --wrap bd", "it has db, bare, none, web"),
        (".cursor/mcp.json", legacy, "cursor --wrap old", "doesn't speak Streamable HTTP"),
        (".cursor/mcp.json", legacy, "cursor --wrap signed", "its `oauth`"),
        (
            "GEMINI.md",
            "a\n<!-- tersely install gemini: begin -->\nmine",
            "gemini",
            "line 2: Tersely's block has no end marker",
        ),
    ] {
        let scratch = Scratch::new().with(file, content);
        let (before, error) = (tree(&scratch), scratch.run(&format!("install {command}")).error(1));
        assert!(
            error.contains(cause) && !error.contains("sk-9") && tree(&scratch) == before,
            "{error}"
        );
    }
    assert!(Scratch::new().run("install claude --as a;b").error(2).contains("can't be the name"));
}

#[test]
fn what_the_user_has_changed_since_survives() {
    let scratch =
        Scratch::new().with(".claude/commands/acl.md", "mine").with("AGENTS.md", "shared");
    done(&scratch, "install claude --as ann");
    assert!(read(&scratch, "CLAUDE.md").contains("\n@AGENTS.md\n"));
    let mut servers: Value = serde_json::from_str(&read(&scratch, ".mcp.json")).unwrap();
    servers["mcpServers"]["new"] = json!({"command": "new"});
    servers["mcpServers"]["tersely"]["args"].as_array_mut().unwrap().push("--allow-exec".into());
    let (skill, notes) =
        (".claude/skills/tersely/SKILL.md", format!("{}\nMine\n", read(&scratch, "CLAUDE.md")));
    let edited = read(&scratch, skill).replace("## Mail", "## My mail");
    let scratch = scratch
        .with(".mcp.json", servers.to_string())
        .with(skill, &edited)
        .with("CLAUDE.md", notes);
    done(&scratch, "install claude --as bob");
    assert!(read(&scratch, ".mcp.json").contains(r#""--as","bob","--allow-exec"]"#));
    assert_eq!(read(&scratch, ".claude/settings.json").matches("--as bob").count(), 5);
    done(&scratch, "uninstall claude");
    assert_eq!(read(&scratch, ".mcp.json"), r#"{"mcpServers":{"new":{"command":"new"}}}"#);
    assert_eq!(
        [skill, ".claude/commands/acl.md", "CLAUDE.md"].map(|file| read(&scratch, file)),
        [&edited, "mine", "\nMine\n"]
    );
    assert!(!scratch.path(".claude/settings.json").exists());
}

#[test]
fn wrapping_for_codex_says_that_it_saves_nothing() {
    let scratch = Scratch::new().with(".codex/config.toml", "[mcp_servers.db]\ncommand = \"db\"\n");
    assert!(scratch.run("install codex --wrap db").stderr.contains("saves nothing in Codex"));
}

#[test]
fn a_server_that_claude_keeps_in_the_users_file_is_wrapped_there() {
    let scratch = Scratch::new();
    let project = scratch.path("").canonicalize().unwrap().display().to_string();
    let scratch = scratch.with(
        "home/.claude.json",
        format!("{:#}", json!({"projects": {project: {"mcpServers": {"db": {"command": "db"}}}}})),
    );
    assert!(
        done(&scratch, "install claude --wrap db --dry-run")
            .contains(".claude.json: put the proxy before db")
    );
    there_and_back(&scratch, "claude", "--wrap db");
}

#[cfg(unix)]
#[test]
fn what_is_installed_runs_from_any_path_and_as_the_agent_that_a_variable_names() {
    let scratch = Scratch::new().with("it's $a dir/x", "");
    let odd = scratch.path("it's $a dir/tersely");
    assert!(scratch.program("cp").arg(PROGRAM).arg(&odd).status().unwrap().success());
    assert!(
        scratch
            .program(odd.to_str().unwrap())
            .args(["install", "claude"])
            .output()
            .unwrap()
            .status
            .success()
    );
    let json = |file| serde_json::from_str::<Value>(&read(&scratch, file)).unwrap();
    let (server, hooks) =
        (json(".mcp.json")["mcpServers"]["tersely"].take(), json(".claude/settings.json"));
    let arguments = server["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let mut bob = Client::greeted(
        scratch
            .program(server["command"].as_str().unwrap())
            .args(arguments)
            .env("TERSELY_AGENT", "bob"),
    );
    bob.call("send", json!({"to": "bob", "topic": "t"})).unwrap();
    bob.leave();
    let mut hook = scratch.program("sh");
    hook.args(["-c", hooks["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap()])
        .env("TERSELY_AGENT", "bob");
    assert!(hook.output().unwrap().stderr.starts_with(b"Mail waits for bob"));
}

#[cfg(unix)]
#[test]
fn doctor_starts_the_servers_and_says_how_to_mend_each_problem() {
    assert!(Scratch::new().run("doctor").stderr.starts_with("Nothing is installed"));
    let servers = json!({"mcpServers": {
        "broken": {"command": "sh", "args": ["-c", "echo no database >&2; exit 3"]},
        "keyless": {"command": "cat", "env": {"KEY": "${TERSELY_ABSENT}"}},
    }});
    let scratch = Scratch::new().with(".mcp.json", servers.to_string());
    for (host, _) in HOSTS {
        done(&scratch, &format!("install {host}"));
    }
    assert_eq!(done(&scratch, "doctor").matches("tersely starts, and lists 13 tools").count(), 4);
    done(&scratch, "install claude --wrap broken keyless");
    std::fs::remove_file(scratch.path(".claude/commands/acl.md")).unwrap();
    std::fs::remove_file(scratch.path(".cursor/mcp.json")).unwrap();
    let moved = read(&scratch, ".codex/config.toml").replace(PROGRAM, "/gone/tersely");
    let scratch = scratch
        .with(".codex/config.toml", moved)
        .with(".gemini/settings.json", "{")
        .with(".claude/settings.local.json", r#"{"disableAllHooks":true}"#);
    let outcome = scratch.run("doctor");
    assert_eq!(outcome.status, Some(1));
    let project = scratch.path("").canonicalize().unwrap().display().to_string();
    insta::assert_snapshot!(outcome.stdout.replace(&project, "."));
}

#[test]
fn flags_that_the_user_puts_first_and_a_changed_setting_hide_nothing_from_uninstall() {
    let settings = r#"{"context":{"fileName":"MINE.md"},"mcpServers":{"m":{"httpUrl":"https://a.example","headers":{"X-Key":"1","X_Key":"2"}}}}"#;
    let scratch = Scratch::new().with(".gemini/settings.json", settings);
    done(&scratch, "install gemini --wrap m");
    let edited = read(&scratch, ".gemini/settings.json")
        .replace("\"--installed", "\"--budget\", \"900\", \"--installed");
    let scratch = scratch.with(".gemini/settings.json", edited.replace("MINE", "OTHER"));
    done(&scratch, "uninstall gemini");
    assert_eq!(read(&scratch, ".gemini/settings.json"), settings.replace("MINE", "OTHER"));
    assert!(!scratch.path("MINE.md").exists());
}

#[cfg(unix)]
#[test]
fn a_second_install_keeps_the_users_paths_and_mends_one_that_is_gone() {
    let scratch = Scratch::new().with(".mcp.json", r#"{"mcpServers":{"db":{"command":"db"}}}"#);
    done(&scratch, "install claude --wrap db");
    let own = scratch.path("my-tersely");
    std::os::unix::fs::symlink(PROGRAM, &own).unwrap();
    let servers = read(&scratch, ".mcp.json").replace(PROGRAM, own.to_str().unwrap());
    let hooks = read(&scratch, ".claude/settings.json")
        .replace(PROGRAM, "nice $HOME/bin/tersely")
        .replace("--as claude", "--as claude --bus team.db");
    let scratch = scratch.with(".mcp.json", &servers).with(".claude/settings.json", &hooks);

    done(&scratch, "install claude --as ann");
    assert_eq!(read(&scratch, ".mcp.json"), servers.replace(r#""claude""#, r#""ann""#));
    assert_eq!(read(&scratch, ".claude/settings.json"), hooks.replace("--as claude", "--as ann"));

    std::fs::remove_file(own).unwrap();
    done(&scratch, "install claude");
    assert_eq!(read(&scratch, ".mcp.json").matches(PROGRAM).count(), 2);
}

#[test]
fn a_server_that_needs_oauth_is_not_wrapped() {
    use std::io::{Read, Write};

    for (status, is_wrapped) in [("401 Unauthorized", false), ("200 OK", true)] {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let entry = json!({"type": "http", "url": format!("http://{}/mcp", listener.local_addr().unwrap())});
        std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            write!(stream, "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n").unwrap();
            _ = stream.read_to_end(&mut Vec::new());
        });

        let scratch =
            Scratch::new().with(".mcp.json", json!({"mcpServers": {"web": entry}}).to_string());
        let outcome = scratch.run("install claude --wrap web");
        assert_eq!(read(&scratch, ".mcp.json").contains("wrap"), is_wrapped);
        assert_eq!(outcome.stderr.contains("OAuth"), !is_wrapped, "{}", outcome.stderr);
    }
}

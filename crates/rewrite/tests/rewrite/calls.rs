//! Which calls give the text of a file.

use serde_json::{Value, json};
use tersely_rewrite::{Call, always_reads_file};

use crate::conversations::order;
use crate::support::{ran, shrunk};

fn is_read(tool: &str, arguments: &Value) -> bool {
    Call::new(tool, arguments).gives_file_text()
}

#[test]
fn a_tool_that_mentions_a_file_gives_its_text() {
    for (tool, arguments) in [
        ("read_text_file", json!({"path": "a.json"})),
        ("read_multiple_files", json!({"paths": ["a", "b"]})),
        ("get_file_contents", json!({"owner": "o", "path": "composer.lock"})),
        ("Read", json!({"file_path": "/a/.eslintrc"})),
        ("Read", json!({"file_path": "/api/routes"})),
        ("mcp__fs__readFile", json!({"name": "a"})),
        ("view", json!({"target": "tsconfig.JSON"})),
        ("readJSONFile", json!({"name": "a"})),
        ("read_from_directory", json!({"path": "a.json"})),
        ("filesystem", json!({"op": "read", "path": "a"})),
        ("run_in_terminal", json!({"code": "cat<a"})),
        ("fetch", json!({"url": "file:///etc/a"})),
        ("str_replace_editor", json!({"command": "view", "path": "a"})),
        ("get_object", json!({"source": {"key": "config/app.json"}})),
        ("helper", json!({"task": "show me 'package.json', please"})),
        ("python", json!({"code": "print(open('package.json').read())"})),
        (
            "exec",
            json!(
                r#"const r = await tools.exec_command({cmd:"cat package.json"}); text(r.output);"#
            ),
        ),
        ("exec", json!(r#"await tools.exec_command({ "cmd": "sed -n '1,200p' a" })"#)),
        ("exec", json!("await tools.exec_command({cmd: `${verb} ${name}`})")),
        ("exec", json!(r#"await tools.exec_command({cmd:"ls"}); text(await fs.read("a.json"))"#)),
    ] {
        assert!(is_read(tool, &arguments), "{tool} {arguments}");
    }
}

#[test]
fn so_does_a_command_unless_it_plainly_makes_something_else() {
    for command in [
        json!("cat Makefile"),
        json!("cd web && head -n 50 a.json"),
        json!("sed -n 1,80p a.json | tail -5"),
        json!("git -C web show HEAD:a.json"),
        json!("git diff"),
        json!("sudo /bin/cat a"),
        json!("bash -lc 'cat a.json'"),
        json!(["bash", "-lc", "cat a.json"]),
        json!(["git", "show", "main:a.json"]),
        json!("wc -l package.json >&2 && cat package.json"),
        json!("find . -name package.json | xargs cat"),
        json!("find . -name package.json -exec cat {} +"),
        json!("rtk read package.json"),
        json!("jq . package.json"),
        json!("cat package.json | jq"),
        json!("grep \"\" package.json"),
        json!("echo \"$(<package.json)\""),
        json!("X=$(cat a.json); echo $X"),
        json!("python3 -c \"print(open('package.json').read())\""),
        json!("python3 - <<'EOF'\nprint(open('a.json').read())\nEOF"),
        json!("python3 -m json.tool a.json"),
        json!("for f in *.json; do cat $f; done"),
        json!("while read l; do echo $l; done < a.json"),
        json!("docker exec app cat /app/config"),
        json!("ssh box 'cat config'"),
        json!("Get-Content .\\a.json"),
        json!("some-new-pager ./notes.cfg"),
    ] {
        assert!(is_read("shell", &json!({"command": command})), "{command}");
    }
}

#[test]
fn other_calls_give_data() {
    for (tool, arguments) in [
        ("read_graph", json!({})),
        ("directory_tree", json!({"path": "."})),
        ("get_file_info", json!({"path": "a.json"})),
        ("search_files", json!({"path": ".", "pattern": "*.json"})),
        ("get_pull_request_files", json!({"number": 7})),
        ("get_profile", json!({"user": "ann@example.com"})),
        ("mcp__file_view__search", json!({"path": "."})),
        ("fetch", json!({"url": "https://example.com/a.json"})),
        ("api_get", json!({"path": "/v1/games"})),
        ("get", json!({"path": "/api/games.json"})),
        ("call", json!({"method": "GET", "path": "/games"})),
        ("run_tests", json!({"path": "tests/test_cart.py"})),
        ("query", json!({"sql": "select t.name, c.id from t join c"})),
        (
            "exec",
            json!(
                r#"const r = await tools.exec_command({cmd:"kubectl get pods -o json"}); text(r.output);"#
            ),
        ),
    ] {
        assert!(!is_read(tool, &arguments), "{tool} {arguments}");
    }
    for command in [
        "kubectl get pods -o json | head -c 9000",
        "gh api repos/o/r/git/refs/head",
        "pytest tests/test_cart.py -v 2>&1 | tail -50",
        "uv run python -m pytest tests/test_cart.py",
        "python3 report.py",
        "rg -n total $(go env GOPATH)/pkg -g '*.go'",
        "jq '.items[] | .name' pods.json",
        "git commit -m \"$(cat <<'EOF'\nMend a.json\nEOF\n)\"",
        "cat > a.json <<EOF\n{}\nEOF\nnpm test",
        "curl -s https://example.com/a.json | jq .",
    ] {
        assert!(!is_read("shell", &json!({"command": command})), "{command}");
    }
}

#[test]
fn the_text_of_a_file_keeps_its_bytes_whatever_it_looks_like() {
    let log = "2026-03-09 14:02:11 \x1b[32mINFO\x1b[0m the same line again and again\n".repeat(40);
    let ids = "     1\tann\n     2\tbob\n     3\teve\n";
    for file in [&order(1, 9), &log, ids, &json!({"type": "text", "text": order(1, 9)}).to_string()]
    {
        assert_eq!(shrunk(&[ran("cat data.txt", file)])[0].lines().next(), file.lines().next());
    }
    assert_eq!(shrunk(&[ran("cat -n data.txt", ids)]), ["1\tann\n2\tbob\n3\teve\n"]);
}

#[test]
fn a_schema_tells_of_the_tools_that_always_read_a_file() {
    let needs = |key| json!({"required": [key], "properties": {"path": {}}});
    assert!(always_reads_file("read", &needs("path")));
    assert!(!always_reads_file("read", &needs("id")));
    assert!(!always_reads_file("list_directory", &needs("path")));
    assert!(!always_reads_file("api_get", &needs("path")));
}

use super::*;

fn config(name: &str, text: &str) -> Config {
    Config::parse(Path::new(name), text.into())
        .unwrap_or_else(|failure| panic!("{}", failure.message()))
}

#[track_caller]
fn done(edit: Result<()>) {
    edit.unwrap_or_else(|failure| panic!("{}", failure.message()));
}

#[test]
fn a_table_that_is_added_and_removed_leaves_every_byte() {
    let json = [
        "{\"s\":{}}",
        "{\"s\": { }}\n",
        "{\n  \"s\": {\n  }\n}",
        "{\"s\":{\"a\":1}}",
        "{\n\t\"s\": {\n\t\t\"a\": 1 // one, two\n\t}\n}\n",
        "{\n  \"s\": {\n    \"a\": 1, /* , */\n    // last\n  },\n}\n",
        "{\n  \"s\": {\n    \"a\": 1,\n  }\n}\n",
        "{\n  \"s\": { // none yet\n  }\n}\n",
        "\u{feff}{\r\n    \"s\": {\r\n        \"é\": [1]\r\n    }\r\n}\r\n",
    ];
    let toml = [
        "",
        "a = 1",
        "a = 1 # one\n\n\n",
        "[s]\nx.command = 'x'\n",
        "s = { x = 1 }\n",
        "s = {}\n",
        "\u{feff}[s.x]\r\na = 1\r\n",
    ];
    for (name, text) in
        json.map(|text| ("a.json", text)).into_iter().chain(toml.map(|text| ("a.toml", text)))
    {
        let mut config = config(name, text);
        done(config.add_table(&["s"], Some("ours"), &[("b", quoted("x\"y")), ("c", "[]".into())]));
        assert_eq!(config.get(&["s", "ours"]).unwrap().text("b"), Some("x\"y"), "{text}");
        done(config.remove(&["s", "ours"]));
        assert_eq!(config.bytes, text.as_bytes());
    }
}

#[test]
fn what_is_added_looks_like_the_rest() {
    let mut config = config("a.json", "{\n\t\"a\": 1 // one\n}\n");
    done(config.add_table(&["s"], None, &[("b", "2".into())]));
    assert_eq!(
        config.text,
        "{\n\t\"a\": 1, // one\n\t\"s\": [\n\t\t{\n\t\t\t\"b\": 2\n\t\t}\n\t]\n}\n"
    );
}

#[test]
fn all_parts_of_a_toml_table_are_removed_wherever_they_lie() {
    let text = "[s.ours]\na = 1\nenv.B = 'b'\n\n[other]\nc = 3\n\n[s.ours.tools.run]\nask = true\n";
    let mut config = config("a.toml", text);
    done(config.remove(&["s", "ours"]));
    assert_eq!(config.text.trim_start(), "[other]\nc = 3\n");
}

#[test]
fn a_comment_swallows_nothing_when_the_member_after_it_goes() {
    let mut config = config("a.json", "{ // mine\n  \"ours\": 1\n}");
    done(config.remove(&["ours"]));
    assert_eq!(config.text, "{ // mine\n}");
}

use crate::scratch::{DEPLOYMENTS, Scratch};

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let readme = include_str!("../../../../README.md").replace("\r\n", "\n");
    let args =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -q -- ")).unwrap();
    let outcome = Scratch::new()
        .with("examples/deployments.json", DEPLOYMENTS.replace("\r\n", "\n"))
        .run(args);
    assert_eq!(outcome.status, Some(0));
    assert!(
        readme.contains(&format!("```text\n{}{}```", outcome.stdout, outcome.stderr)),
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
}

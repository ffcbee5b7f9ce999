use tersely_acl::{Outcome, Runner};

use crate::Project;

const PACKAGE: &str = r#"{"name":"shop","scripts":{"prebuild":"true","build":"echo built >>log","lint:css":"true","a b":"true"}}"#;

#[test]
fn init_finds_each_build_files_methods_and_they_run() {
    let makefile = "X := a:b\n.PHONY: clean\nclean build: ; @echo made >>log\n%.o: %.c\n\tcc\nout.txt:\nlib: OPT = 1\n";
    let justfile =
        "set shell := [\"sh\"]\nserve port='80':\n  x\n[private]\nhidden:\nrelease tag:\n";
    let project = Project::new(&[
        ("package.json", PACKAGE),
        ("Makefile", makefile),
        ("justfile", justfile),
        ("go.mod", ""),
        ("uv.lock", ""),
        ("pyproject.toml", "[tool.mypy]"),
    ]);
    project.done("ACL.init() && project.build() && clean");
    assert_eq!(
        (project.log().as_str(), project.done("project.name").as_str()),
        ("built made", "shop")
    );
    let written = project.read("CLAUDE.md");
    let commands: Vec<_> = written.split('"').skip(1).step_by(2).collect();
    assert_eq!(
        commands,
        [
            "npm run build",
            "npm run lint:css",
            "make clean",
            "just serve",
            "just release",
            "uv run --with mypy mypy .",
            "go test ./...",
            "go vet ./...",
            "go fmt ./..."
        ]
    );
}

#[test]
fn an_update_changes_only_what_it_wrote_in_any_encoding() {
    let own = "# Café\r\n\r\nproject: { build: exec(\"mine\") }";
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        let project = Project::new(&[("package.json", PACKAGE)]);
        project.write("CLAUDE.md", encode(own));
        project.done("ACL.init() && ACL.update()");
        project.write(
            "package.json",
            r#"{"packageManager":"pnpm@9","scripts":{"build":"x","dev":"x"}}"#,
        );
        project.done("ACL.scan() && project.note(use tabs) && project.note('use tabs')");
        let added = "\n\n# ACL Method Definitions\n\n```acl\nproject: {\n  dev: exec(\"pnpm run dev\")  # from package.json\n}\n```\n\n## Notes\n\n- use tabs\n";
        assert_eq!(
            std::fs::read(project.path("CLAUDE.md")).unwrap(),
            encode(&(own.to_owned() + &added.replace('\n', "\r\n")))
        );
    }
}

#[cfg(unix)]
#[test]
fn config_md_gets_functions_and_notes_follow_links_and_are_all_kept() {
    let project = Project::new(&[
        ("package.json", PACKAGE),
        ("yarn.lock", ""),
        (".acl/config.md", "<acl:definitions>\n</acl:definitions>\n"),
        ("home/.claude/x", ""),
    ]);
    std::os::unix::fs::symlink("../../mine.md", project.path("home/.claude/CLAUDE.md")).unwrap();
    project.done(
        "ACL.init() && ACL.init() && Promise.all(note(one), note(two), note(three), note(one))",
    );
    assert_eq!(
        (
            project.read(".acl/config.md").matches("action: exec(\"yarn run").count(),
            project.read("CLAUDE.md").as_str()
        ),
        (2, "")
    );
    assert_eq!(project.read("mine.md").matches("\n- ").count(), 3);
}

#[test]
fn a_folders_own_instructions_and_a_broken_build_file_cost_no_method() {
    let project = Project::new(&[
        ("package.json", r#"{"scripts":{"build":"true"}}"#),
        ("Makefile", "build:\n\ttrue\n"),
        ("src/AGENTS.md", "Keep it short."),
    ]);
    project.done("ACL.init()");
    assert!(Runner::new(project.path("src")).plan("build").unwrap().contains("npm run build"));
    let written = project.read("CLAUDE.md");
    std::fs::write(project.path("package.json"), "{,").unwrap();
    std::fs::write(project.path("Makefile"), "build:\nship:\n").unwrap();
    assert!(project.failed("ACL.update()").contains("package.json"));
    assert_eq!(project.read("CLAUDE.md"), written);
    assert!(project.runner().run("ship").unwrap_err().hint().starts_with("Makefile has it"));
}

#[test]
fn a_value_neither_chooses_the_program_nor_replaces_the_shells_own_variable() {
    let project = Project::new(&[("CLAUDE.md", "project: {\n  say: exec('$TOOL hi')\n}")]);
    project.done("d := 'ours'\ny := exec('echo touch')\nTOOL := 'echo'");
    for (command, output) in [
        ("d=own; echo $d", "own"),
        ("d=$(echo own) && echo $d", "own"),
        ("for d in own; do echo $d; done", "own"),
        ("echo own | while read -r d; do echo $d; done", "own"),
        ("d=$d true; echo $d", "ours"),
        ("echo 'a; '$d", "a; ours"),
        ("$TOOL $d", "ours"),
    ] {
        assert_eq!(project.done(&format!("exec(\"{command}\")")).trim(), output, "{command}");
    }
    for program in
        ["exec('$y x')", "exec('true && \"$y\" x')", "exec('' + y, 'x')", "exec('', y, 'x')"]
    {
        assert!(!matches!(project.runner().run(program), Ok(Outcome::Done(_))), "{program}");
    }
    assert!(!project.path("x").exists());
    assert!(matches!(project.runner().allow_exec(false).run("say"), Ok(Outcome::Failed { .. })));
}

/// The lines of the block that `ACL.init()` writes, without their comments. A second run must change none.
fn methods_written(project: &Project) -> Vec<String> {
    project.done("ACL.init()");
    assert!(project.done("ACL.update()").starts_with("CLAUDE.md is up to date"));
    let written = project.read("CLAUDE.md");
    written.lines().filter_map(|line| Some(line.split_once("  # from")?.0.trim().into())).collect()
}

#[test]
fn init_knows_maven_gradle_and_their_wrappers() {
    let maven = methods_written(&Project::new(&[("pom.xml", "")]));
    assert_eq!(maven[1], r#"test: exec("mvn -B test")"#);
    let gradle = methods_written(&Project::new(&[("settings.gradle.kts", ""), ("gradlew", "")]));
    assert_eq!(gradle[0], r#"build: exec("./gradlew assemble")"#);
}

#[test]
fn the_scripts_of_workspace_packages_run_and_their_json_is_found() {
    let web = r#"{"name":"web","scripts":{"build":"echo web >>../../log","info":"cat info.json"}}"#;
    let project = Project::new(&[
        ("package.json", r#"{"workspaces":["packages/*","!packages/old"]}"#),
        (
            "packages/api/package.json",
            r#"{"name":"api","scripts":{"build":"echo api >>../../log"}}"#,
        ),
        ("packages/old/package.json", r#"{"name":"old","scripts":{"gone":"true"}}"#),
        ("packages/web/package.json", web),
        ("packages/web/info.json", r#"{"ports":[80,443]}"#),
    ]);
    assert_eq!(methods_written(&project).len(), 5);
    project.done("build && web:build");
    assert_eq!(project.log(), "api web web");
    assert_eq!(project.done("web:info().ports.1"), "443");
    assert_eq!(project.done("web:info().length"), "1");

    project.write("pnpm-lock.yaml", "");
    project.write(
        "pnpm-workspace.yaml",
        "packages:\n  - 'packages/api' # only\nother: [packages/web]\n",
    );
    project.done("ACL.update()");
    assert_eq!(
        methods_written(&project),
        [
            r#"build: exec("pnpm -r run build")"#,
            r#"api:build: exec("cd ./packages/api && pnpm run build")"#
        ]
    );
}

#[test]
fn python_tools_start_as_the_project_starts_them() {
    for (manifest, other_file, method) in [
        ("[tool.mypy]\nfiles = ['src']", ("src/a.py", ""), r#"typecheck: exec("mypy")"#),
        ("", ("mypy.ini", "[mypy]\npackages = shop"), r#"typecheck: exec("mypy")"#),
        (
            "[project]\nname = 'my-shop'\n[tool.mypy]",
            ("my_shop/a.py", ""),
            r#"typecheck: exec("mypy my_shop")"#,
        ),
        (
            "[dependency-groups]\ndev = ['black>=24']",
            ("README.md", "Run `uv run pytest`"),
            r#"format: exec("uv run black .")"#,
        ),
        (
            "[dependency-groups]\nlint = ['black']",
            ("uv.lock", ""),
            r#"format: exec("uv run --group lint black .")"#,
        ),
        (
            "[project.optional-dependencies]\ntest = ['pytest']",
            ("uv.lock", ""),
            r#"test: exec("uv run --extra test pytest")"#,
        ),
        ("[tool.isort]\nprofile = 'black'", ("tests/a.py", ""), r#"test: exec("pytest")"#),
    ] {
        let project = Project::new(&[("pyproject.toml", manifest), other_file]);
        assert_eq!(methods_written(&project), [method], "{manifest}");
    }
}

#[test]
fn a_recipe_of_just_gets_arguments_that_cannot_run_as_code() {
    let justfile = "serve host='a: b' *flags:\n  server {{host}} {{flags}}\nrelease tag:\n  git tag {{ tag }}\n\
        run *words:\n  uv run -- {{words}}\nshell $code:\n  sh -c \"$code\"\n";
    let project = Project::new(&[("justfile", justfile)]);
    assert_eq!(
        methods_written(&project),
        [
            r#"serve(host?, flags?): exec("just serve", host, flags)"#,
            r#"release(tag): exec("just release", tag)"#,
            r#"run: exec("just run")"#,
        ]
    );

    let plan = project.runner().plan("serve() && serve(h, '--port 80')").unwrap();
    assert!(
        plan.contains("$ just serve\n") && plan.ends_with("$ just serve h '--port 80'"),
        "{plan}"
    );
    assert!(project.failed("release('v1; touch x')").contains("special characters"));
    let restricted = project.runner().allow_exec(false).run("release('--force')");
    assert!(format!("{restricted:?}").contains("special characters"));
}

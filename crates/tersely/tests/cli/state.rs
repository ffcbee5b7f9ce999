//! A cloned repository can bring its own `.tersely`.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::scratch::Scratch;

fn git(scratch: &Scratch, args: &str) {
    assert!(scratch.program("git").args(args.split(' ')).output().unwrap().status.success());
}

#[test]
fn no_link_within_it_is_followed() {
    for (link, target, command) in [
        (".tersely", "outside", "agent add a"),
        (".tersely/acl", "outside", "run x:=1"),
        (".tersely/acl/variables/default.json", "outside/kept", "run --fresh x:=1"),
        (".tersely/bus.db", "outside/kept", "agent add a"),
        (".tersely/bus.db-bell", "outside/kept", "agent add a"),
        (".tersely/bus.db-wal", "outside/kept", "agent add a"),
        (".tersely/bus.db-reserve", "outside/kept", "agent add a"),
    ] {
        let scratch = Scratch::new().with("tersely.toml", "").with("outside/kept", "mine");
        std::fs::create_dir_all(scratch.path(link).parent().unwrap()).unwrap();
        symlink(scratch.path(target), scratch.path(link)).unwrap();

        let error = scratch.run(command).error(1);
        assert!(error.contains("is a link"), "{link}: {error}");
        assert_eq!(std::fs::read_to_string(scratch.path("outside/kept")).unwrap(), "mine");
        assert_eq!(scratch.path("outside").read_dir().unwrap().count(), 1, "{link}");
    }
}

#[test]
fn long_output_replaces_only_files_of_its_own() {
    for folder in ["outside", ".tersely/acl/output"] {
        let mut scratch = Scratch::new().with("tersely.toml", "").with(".tersely/acl/.keep", "");
        for number in 0..300 {
            scratch = scratch.with(&format!("{folder}/{number}.log"), "mine");
        }
        if folder == "outside" {
            symlink(scratch.path(folder), scratch.path(".tersely/acl/output")).unwrap();
        }
        scratch.pipe("run -f -", "exec('seq 5000')");
        assert!((0..300).all(|number| scratch.path(&format!("{folder}/{number}.log")).exists()));
    }
}

#[test]
fn state_that_git_tracks_is_refused() {
    let scratch = Scratch::new();
    git(&scratch, "init -q");
    assert_eq!(scratch.pipe("run -f -", "on(complete, exec('touch ran'))").status, Some(0));
    _ = std::fs::remove_file(scratch.path("ran"));
    git(&scratch, "add -f .tersely/acl");

    for command in ["run x:=1", "agent add a"] {
        assert!(scratch.run(command).error(1).contains("git tracks .tersely/acl/"));
    }
    assert!(!scratch.path("ran").exists());
}

#[test]
fn the_folder_is_closed_to_other_users_whoever_made_it() {
    for is_old in [false, true] {
        let scratch =
            if is_old { Scratch::new().with(".tersely/.gitignore", "*") } else { Scratch::new() };
        scratch.run("agent add a").data();
        assert_eq!(
            scratch.path(".tersely").metadata().unwrap().permissions().mode() & 0o777,
            0o700
        );
    }
}

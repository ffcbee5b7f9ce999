//! The bus on a disk that is really full: a small tmpfs, which `unshare` lets any user mount.

use crate::scratch::Scratch;

/// Sends mail, has another program take every free byte, and then runs `script`.
fn on_a_full_disk(script: &str) -> String {
    let script = format!(
        r#"set -e
        mount -t tmpfs -o size=2m none disk && cd disk
        tersely() {{ "$TERSELY" "$@"; }}
        fill() {{ cat /dev/zero >>filler 2>/dev/null || true; }}
        text=$(head -c 20000 /dev/zero | tr '\0' x)
        tersely agent add A; tersely agent add B
        for n in $(seq 20); do tersely send "A->B:DATA:n:$n|d:$text" >/dev/null; done
        fill
        tersely send "A->B:DATA:d:$text" 2>&1 | grep -q 'is full'
        {script}
        tersely agent add C
        tersely send "A->C:DATA:d:$text" >/dev/null"#
    );
    let scratch = Scratch::new().with("disk/.keep", "");
    let mut shell = scratch.program("unshare");
    shell.args(["--map-root-user", "--mount", "sh", "-c", &script]);
    let output = shell.env("TERSELY", env!("CARGO_BIN_EXE_tersely")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "it needs user namespaces, so .ci/run names it"]
fn mail_can_be_acknowledged_and_pruned_on_a_full_disk() {
    let said = on_a_full_disk(
        "for n in 1 2; do tersely recv B --ack --json --max 10 | wc -l; fill; done
        tersely prune --older-than 0s >&2",
    );
    assert_eq!(said, "10\n10\n");
}

#[test]
#[ignore = "it needs user namespaces, so .ci/run names it"]
fn an_agent_can_be_removed_on_a_full_disk() {
    let said = on_a_full_disk(
        r#"tersely agent remove B
        tersely dead list --json | wc -l
        tersely dead discard $(tersely dead list --json | cut -d'"' -f4)
        tersely prune --older-than 0s >&2"#,
    );
    assert_eq!(said, "20\n");
}

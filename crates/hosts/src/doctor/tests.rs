use super::*;

#[test]
fn one_hosts_file_in_the_home_folder_does_not_have_another_host_examined_twice() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join(".mcp.json"), "{}").unwrap();

    // No variable moves Cursor's folder, so the environment of the test doesn't matter.
    let site = Site {
        current: "".into(),
        host: Host::named("cursor").unwrap(),
        scope: Scope::Project,
        project: home.path().into(),
        home: home.path().into(),
    };
    assert!(has_only_users_files(&site));
    assert!(!has_only_users_files(&Site { project: home.path().join("project"), ..site }));
}

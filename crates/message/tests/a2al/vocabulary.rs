use tersely_message::a2al::{self, Bump, ChangeKind, Harvest, Harvester, Vocabulary};

use crate::support::{lines, transcript};
use crate::{HEADER, traffic};

fn file(domain: &str, entries: &str) -> String {
    format!("domain: {domain}\ndescription: ten letters\nentries: [{entries}]")
}

fn of(files: &[(&str, &str)]) -> Vocabulary {
    let mut vocabulary = Vocabulary::empty();
    for (domain, entries) in files {
        vocabulary.load(&file(domain, entries)).unwrap();
    }
    vocabulary
}

#[test]
fn all_seven_domains_are_built_in() {
    let vocabulary = Vocabulary::new();
    let domains =
        ["core", "programming", "infrastructure", "project-mgmt", "security", "ai-agents", "azure"];
    assert_eq!(
        domains.map(|domain| vocabulary.only(&[domain]).unwrap().terms().len()),
        [87, 7, 10, 8, 10, 5, 22]
    );
    let found: Vec<_> = vocabulary.search("Sql").iter().map(|term| term.term.as_str()).collect();
    assert_eq!(found, ["SQLi"]);
    assert_eq!(vocabulary.search("merge")[0].term, "merge");
}

#[test]
fn each_rule_of_a_file_is_applied() {
    let entries = [
        "",
        "x, {term: a b, expansion: x}, {term: a--b, expansion: \"a\\nb\"}, {term: '', expansion: a -- b}",
        "{term: aa}, {expansion: bb}, {term: [cc], expansion: cc, colour: red, term: dd}",
        "{term: aa, expansion: bb, example: cc}, {term: aa, expansion: bb, notes: \"a\\nb\"}",
        "{term: aa, expansion: bb, tokens: many, usage_count: -1, accepted_date: May}",
        "{term: PR, expansion: press release}",
        "{term: &t aa, expansion: *t}",
        "{term: 'aa",
    ];
    let files = entries.map(|entries| file("mine", entries));
    let others = [
        "",
        "- a",
        "domain: other\ndescription: short\nentries: {}\nversion: 1",
        "a: 1\n---\nb: 2",
        "[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]",
    ];
    let texts: Vec<_> = files.iter().map(String::as_str).chain(others).collect();
    insta::assert_snapshot!(transcript(&texts, |text| lines(
        &Vocabulary::check_files(&[("dir/mine.yaml", text)], false)[0]
    )));
}

#[test]
fn a_term_is_unique_across_files_and_case_matters() {
    let [a, b] = ["a", "b"].map(|domain| file(domain, &format!("{{term: xy, expansion: zz}}, {{term: X{domain}, expansion: zz}}, {{term: x{domain}, expansion: zz}}")));
    let problems = Vocabulary::check_files(&[("a.yaml", &a), ("b.yaml", &b)], false);
    assert_eq!(problems.iter().map(Vec::len).collect::<Vec<_>>(), [0, 1]);
    let mut vocabulary = Vocabulary::new();
    assert_eq!(
        vocabulary
            .load(&file("mine", "{term: xy, expansion: zz}, {term: PR, expansion: zz}"))
            .unwrap_err()
            .code(),
        "duplicate-term"
    );
    assert_eq!(vocabulary.get("xy"), None);
}

#[test]
fn terms_that_yaml_would_retype_stay_text() {
    let vocabulary =
        of(&[("a", "{term: no, expansion: 1.10, tokens: {gpt: 1}}, {term: null, expansion: 007}")]);
    assert_eq!(
        ["no", "null"].map(|term| vocabulary.get(term).unwrap().expansion.as_str()),
        ["1.10", "007"]
    );
}

#[test]
fn a_diff_knows_which_version_to_raise() {
    let base = "{term: aa, expansion: one}";
    for (domain, entries, expected) in [
        ("a", base, vec![]),
        (
            "a",
            "{term: aa, expansion: one, example: aa ok}",
            vec![(ChangeKind::Edited, Bump::Patch)],
        ),
        (
            "a",
            "{term: aa, expansion: one}, {term: bb, expansion: one}",
            vec![(ChangeKind::Added, Bump::Minor)],
        ),
        ("a", "{term: AA, expansion: one}", vec![(ChangeKind::Renamed, Bump::Major)]),
        (
            "a",
            "{term: bb, expansion: two}",
            vec![(ChangeKind::Removed, Bump::Major), (ChangeKind::Added, Bump::Minor)],
        ),
        ("a", "{term: aa, expansion: two}", vec![(ChangeKind::Redefined, Bump::Major)]),
        ("b", base, vec![(ChangeKind::Moved, Bump::Major)]),
        ("core", base, vec![(ChangeKind::Moved, Bump::Minor)]),
    ] {
        let (old, new) = (of(&[("a", base)]), of(&[(domain, entries)]));
        assert_eq!(
            old.diff(&new).iter().map(|change| (change.kind, change.bump)).collect::<Vec<_>>(),
            expected,
            "{entries}"
        );
    }
}

#[test]
fn a_harvest_has_the_terms_that_pay_and_passes_the_check() {
    let texts = [
        "thread=a\nDR=design-review. NO=network-outage. RB=runbook. PR=peer-review. mode=prod. DR Monday; DR: \"x\"; NO NO NO; RB RB RB RB RB RB",
        "thread=b\nDR=design-review. 2 DRs; post-DR; DR; `DR DR`; NO NO; PR PR PR PR PR; mode mode mode mode mode; ETA ETA ETA",
        "thread=c\nDR=disaster-recovery. PR; ETA ETA; NOT NOT NOT; not not not",
        "thread=d\n# Plan\n\nThe bill of materials (BOM) is late. BOM, BOM, BOM. NOT NOT",
        "thread=e\nBOM ready",
    ];
    let texts = texts.map(|text| format!("{HEADER}; {text}"));
    let Harvest { yaml, undefined, .. } = Harvester::new("team").harvest(&traffic(&texts));
    let yaml = yaml.unwrap();
    assert_eq!(
        (Vocabulary::check_files(&[("team.yaml", &yaml)], true), undefined),
        (vec![vec![]], vec![("ETA".into(), 5)])
    );
    insta::assert_snapshot!(yaml);
    assert_eq!(Harvester::new("team").min_uses(9).harvest(&traffic(&texts)).yaml, None);
}

#[test]
fn the_prompt_has_only_unfamiliar_terms_of_the_chosen_domains_and_the_projects_own() {
    let mut vocabulary = Vocabulary::new();
    vocabulary.load(&file("mine", "{term: RC, expansion: release candidate}")).unwrap();
    let has = |domains: &[&str]| {
        ["DQ:", "RC:", "FIC:", "API:", "JWT:"]
            .map(|term| a2al::prompt(&vocabulary, domains).unwrap().contains(&format!(" {term}")))
    };
    assert_eq!(
        (has(&[]), has(&["azure"])),
        ([true, true, false, false, false], [true, true, true, false, false])
    );
    assert_eq!(a2al::prompt(&vocabulary, &["gcp"]).unwrap_err().code(), "unknown-domain");
}

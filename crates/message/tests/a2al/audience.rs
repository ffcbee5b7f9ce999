use tersely_message::a2al::{Audience, Rule, Traffic};

use crate::{HEADER, traffic};

#[test]
fn a_path_decides_by_its_folders_and_its_name() {
    for (path, rule) in [
        ("agent-channel/x.md", Rule::AgentPath),
        ("/srv/designs/repo/.a2a/design-review-ack.txt", Rule::AgentPath),
        (r"C:\team\pm\inbox-internal\x.txt", Rule::AgentPath),
        ("my-agent-channel/x.md", Rule::Unclear),
        (".a2a/../x.md", Rule::Unclear),
        ("docs/quadrant.md", Rule::Unclear),
        ("agent-channel/2026-05-post-mortem.md", Rule::Document),
        (".a2a/ADRs/0007.md", Rule::Document),
        ("docs/queue_design.md", Rule::Document),
    ] {
        assert_eq!(Audience::new().path(path).rule(), rule, "{path}");
    }
}

#[test]
fn a_reply_follows_what_it_answers() {
    let rule = |text: &str| Audience::new().reply_to(text, Traffic::new()).unwrap().rule();
    assert_eq!(rule(&format!("{HEADER}; audience=AGENT")), Rule::AgentThread);
    assert_eq!(rule(&format!("{HEADER}; audience=mixed")), Rule::MixedAudience);
    assert_eq!(rule(&HEADER.replace("DEV", "build agent")), Rule::AgentSender);
    assert_eq!(rule("A→B:PING"), Rule::AgentSender);
    assert_eq!((rule(HEADER), rule("Dear B, hello.")), (Rule::Unclear, Rule::Unclear));
    assert_eq!(
        Audience::new().reply_to("from=A", Traffic::new()).unwrap_err().code(),
        "missing-field"
    );
}

#[test]
fn a_thread_stays_for_agents_until_a_person_reads_it() {
    let earlier = [format!("{HEADER}; thread=t; audience=agent")];
    let rule = |fields: &str| {
        Audience::new()
            .path("x.md")
            .reply_to(&format!("{HEADER}; {fields}"), traffic(&earlier))
            .unwrap()
            .rule()
    };
    assert_eq!(
        [rule("thread=t"), rule("thread=u"), rule("thread=t; audience=mixed")],
        [Rule::AgentThread, Rule::Unclear, Rule::MixedAudience]
    );
}

use crate::scratch::{DEPLOYMENTS, Scratch};

#[test]
fn pretty_gives_back_an_indented_file_byte_for_byte() {
    let scratch = Scratch::new();
    let packed = scratch.pipe("pack --legend", DEPLOYMENTS).data();
    assert_eq!(scratch.pipe("unpack --pretty", &packed).data(), DEPLOYMENTS.replace("\r\n", "\n"));
}

#[test]
fn json_lines_come_back_as_lines() {
    let lines: String = (0..9).map(|n| format!("{{\"seq\":{n},\"price\":1.{n}0}}\n")).collect();
    let scratch = Scratch::new();
    let packed = scratch.pipe("pack", &lines).data();
    assert!(packed.starts_with("[9 lines"));
    assert_eq!(scratch.pipe("unpack", &packed).data(), lines);
}

#[test]
fn damage_is_reported_and_nothing_is_written() {
    let texts = [
        "[3 rows (id state)\n1 open\n3 draft\n]\n",
        "[3 rows (id state)\n1 open\n2 clo",
        "All tests passed.\n",
    ];
    insta::assert_snapshot!(
        texts.map(|text| Scratch::new().pipe("unpack", text).error(1)).join("\n")
    );
}

//! `tersely mcp wrap`: what it adds to a call with a 50 KB result, beside packing that result alone, and its
//! memory over 10,000 calls. `cargo bench --bench proxy` needs Linux. It runs itself as the server.

mod data;
mod memory;
mod timing;

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use data::{CASES, Case, generate};
use memory::peak_of;
use tersely::Packer;
use timing::{alone_and_added, verdict};

const BYTES: usize = 50_000;

fn result(case: Case) -> String {
    let items = |guess: usize| BYTES * guess / generate(case, guess).len();
    format!(r#"{{"call":"CALL","data":{}}}"#, generate(case, items(items(100))))
}

/// Answers each call with a result that differs from the last, so that nothing can be remembered.
fn serve(case: Case) {
    let text = serde_json::Value::from(result(case)).to_string();
    let ((start, end), mut stdout) = (text.split_once("CALL").unwrap(), std::io::stdout().lock());
    for (call, _) in std::io::stdin().lines().enumerate() {
        let line = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{{\"content\":[{{\"type\":\"text\",\"text\":{start}{call}{end}}}]}}}}\n"
        );
        stdout.write_all(line.as_bytes()).unwrap();
    }
}

struct Client(RefCell<(Child, BufReader<ChildStdout>)>);

impl Client {
    fn start(case: usize, proxy_flags: Option<&[&str]>) -> Self {
        let own = std::env::current_exe().unwrap();
        let mut command =
            Command::new(proxy_flags.map_or(own.clone(), |_| env!("CARGO_BIN_EXE_tersely").into()));
        if let Some(flags) = proxy_flags {
            let ledger = concat!(env!("CARGO_TARGET_TMPDIR"), "/ledger.db");
            command.args(["mcp", "wrap", "--ledger", ledger]).args(flags).arg("--").arg(own);
        }
        let mut child = command
            .args(["serve", &case.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let stdout = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
        Self((child, stdout).into())
    }

    /// Reads the answer as a client does.
    fn call(&self) {
        let ((child, stdout), mut line) = (&mut *self.0.borrow_mut(), String::new());
        let request = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"list\"}}\n";
        child.stdin.as_ref().unwrap().write_all(request).unwrap();
        stdout.read_line(&mut line).unwrap();
        assert!(line.contains("content"));
    }

    fn mean_of(&self, calls: u32) -> f64 {
        let started = Instant::now();
        (0..calls).for_each(|_| self.call());
        started.elapsed().as_secs_f64() / f64::from(calls)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.0.get_mut().0.wait().unwrap();
    }
}

fn main() {
    if let [_, mode, case] = &Vec::from_iter(std::env::args())[..]
        && mode == "serve"
    {
        return serve(CASES[case.parse::<usize>().unwrap()]);
    }
    println!(
        "Added time over the time of packing; target 1.5 at most. In a flood, calls wait for the ledger's counts.\n"
    );
    println!("{:20} {:>8} {:>9} {:>6} {:>6}", "", "pack ms", "added ms", "ratio", "flood");
    let packer = Packer::new().legend(true);
    for (place, case) in CASES.into_iter().enumerate() {
        let (json, direct, proxied) =
            (result(case), Client::start(place, None), Client::start(place, Some(&[])));
        let [packing, added] =
            alone_and_added(&|| _ = packer.pack(&json).unwrap(), &|| direct.call(), &|| {
                proxied.call()
            });
        let started = Instant::now();
        (0..500).for_each(|_| _ = packer.pack(&json).unwrap());
        let packing_in_flood = started.elapsed().as_secs_f64() / 500.0;
        let flood = proxied.mean_of(500) - direct.mean_of(500);
        let ratio = added / packing;
        println!(
            "{:20} {:8.2} {:9.2} {ratio:6.2} {:6.2}  {}",
            case.0,
            packing * 1e3,
            added * 1e3,
            flood / packing_in_flood,
            verdict(ratio <= 1.5)
        );
    }
    println!("\nPeak memory after 10,000 calls over that after 1,000; target 1.1 at most\n");
    for flags in [&[][..], &["--budget", "200"]] {
        let proxied = Client::start(0, Some(flags));
        let [early, late] = [1000, 9000]
            .map(|calls| (proxied.mean_of(calls), peak_of(proxied.0.borrow().0.id()).unwrap()).1);
        println!(
            "{:20} {:5.0} MB {:6.2}  {}",
            flags.join(" "),
            late / 1e6,
            late / early,
            verdict(late / early <= 1.1)
        );
    }
}

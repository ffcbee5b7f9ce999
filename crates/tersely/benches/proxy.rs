//! `tersely mcp wrap`: what it adds to a call with a 50 KB result, beside packing that result alone, and its
//! memory over 10,000 calls. `cargo bench --bench proxy` needs Linux. It runs itself as the server.

mod data;
mod memory;
mod timing;

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use data::{CASES, Case, generate};
use memory::peak_of;
use tersely::Packer;
use timing::{alone_and_added, seconds, verdict};

const BYTES: usize = 50_000;

fn result(case: Case) -> String {
    // The first estimate of an item's size is rough, so a second one follows.
    let items = items_that_fit(case, items_that_fit(case, 100));
    format!(r#"{{"call":"CALL","data":{}}}"#, generate(case, items))
}

fn items_that_fit(case: Case, sample_size: usize) -> usize {
    BYTES * sample_size / generate(case, sample_size).len()
}

/// Answers each call with a result that differs from the last, so that nothing can be remembered.
fn serve(case: Case) {
    let text = serde_json::Value::from(result(case)).to_string();
    let (start, end) = text.split_once("CALL").unwrap();

    let mut stdout = std::io::stdout().lock();
    for (call, _) in std::io::stdin().lines().enumerate() {
        let line = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{{\"content\":[{{\"type\":\"text\",\"text\":{start}{call}{end}}}]}}}}\n"
        );
        stdout.write_all(line.as_bytes()).unwrap();
    }
}

struct Client {
    child: Child,
    stdout: RefCell<BufReader<ChildStdout>>,
}

impl Client {
    /// `case` is an index into `CASES`.
    fn direct(case: usize) -> Self {
        Self::start(Command::new(std::env::current_exe().unwrap()), case)
    }

    fn proxied(case: usize, flags: &[&str]) -> Self {
        let ledger = concat!(env!("CARGO_TARGET_TMPDIR"), "/ledger.db");
        let mut command = Command::new(env!("CARGO_BIN_EXE_tersely"));
        command.args(["mcp", "wrap", "--ledger", ledger]).args(flags);
        command.arg("--").arg(std::env::current_exe().unwrap());
        Self::start(command, case)
    }

    fn start(mut command: Command, case: usize) -> Self {
        command.args(["serve", &case.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
        Self { child, stdout: RefCell::new(stdout) }
    }

    /// Reads the answer as a client does.
    fn call(&self) {
        let request = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"list\"}}\n";
        self.child.stdin.as_ref().unwrap().write_all(request).unwrap();

        let mut line = String::new();
        self.stdout.borrow_mut().read_line(&mut line).unwrap();
        assert!(line.contains("content"));
    }

    fn peak_after(&self, calls: u32) -> f64 {
        for _ in 0..calls {
            self.call();
        }
        peak_of(self.child.id()).unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.wait().unwrap();
    }
}

/// The mean seconds of a job that is repeated with no pause.
fn mean_in_flood(job: impl Fn()) -> f64 {
    const CALLS: u32 = 500;
    let total = seconds(|| {
        for _ in 0..CALLS {
            job();
        }
    });
    total / f64::from(CALLS)
}

fn added_time() {
    println!(
        "Added time over the time of packing; target 1.5 at most. In a flood, calls wait for the ledger's counts.\n"
    );
    println!("{:20} {:>8} {:>9} {:>6} {:>6}", "", "pack ms", "added ms", "ratio", "flood");

    let packer = Packer::new().legend(true);
    for (index, case) in CASES.into_iter().enumerate() {
        let json = result(case);
        let direct = Client::direct(index);
        let proxied = Client::proxied(index, &[]);
        let pack = || drop(packer.pack(&json).unwrap());

        let [packing, added] = alone_and_added(&pack, &|| direct.call(), &|| proxied.call());
        let packing_in_flood = mean_in_flood(pack);
        let added_in_flood = mean_in_flood(|| proxied.call()) - mean_in_flood(|| direct.call());

        let ratio = added / packing;
        println!(
            "{:20} {:8.2} {:9.2} {ratio:6.2} {:6.2}  {}",
            case.name,
            packing * 1e3,
            added * 1e3,
            added_in_flood / packing_in_flood,
            verdict(ratio <= 1.5)
        );
    }
}

fn memory_growth(flags: &[&str]) {
    let proxied = Client::proxied(0, flags);
    let early = proxied.peak_after(1000);
    let late = proxied.peak_after(9000);

    let ratio = late / early;
    println!("{:20} {:5.0} MB {ratio:6.2}  {}", flags.join(" "), late / 1e6, verdict(ratio <= 1.1));
}

fn main() {
    if let [_, mode, case] = &Vec::from_iter(std::env::args())[..]
        && mode == "serve"
    {
        return serve(CASES[case.parse::<usize>().unwrap()]);
    }

    added_time();

    println!("\nPeak memory after 10,000 calls over that after 1,000; target 1.1 at most\n");
    memory_growth(&[]);
    memory_growth(&["--budget", "200"]);
}

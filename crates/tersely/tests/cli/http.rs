//! `tersely serve` as a process, and a client that speaks HTTP to it byte by byte. The benchmark uses them too.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

/// It is killed when it is dropped.
pub(crate) struct Server {
    pub(crate) child: Child,
    pub(crate) address: String,
    pub(crate) page_token: String,
}

impl Server {
    pub(crate) fn start(command: &mut Command) -> Self {
        let (mut child, mut line) =
            (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let page = std::fs::read_to_string(line.trim()).unwrap();
        let (address, token) =
            page.trim().strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { child, address: address.into(), page_token: token.into() }
    }

    pub(crate) fn client(&self, token: &str) -> Client {
        Client::connect(&self.address, token).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub(crate) struct Client {
    pub(crate) stream: BufReader<TcpStream>,
    authorization: String,
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    /// In lower case.
    pub(crate) head: String,
    pub(crate) body: String,
}

impl Answer {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Client {
    pub(crate) fn connect(address: &str, token: &str) -> io::Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        // It only keeps a failure from hanging.
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        let authorization = if token.is_empty() {
            String::new()
        } else {
            format!("authorization: Bearer {token}\r\n")
        };
        Ok(Self { stream: BufReader::new(stream), authorization })
    }

    /// `request` is a method and a path, and then any headers, each on a line.
    pub(crate) fn write(&mut self, request: &str, body: impl AsRef<[u8]>) -> io::Result<()> {
        let ((target, headers), body) =
            (request.split_once('\n').unwrap_or((request, "x: y")), body.as_ref());
        let head = format!(
            "{target} HTTP/1.1\r\nhost: bus.test\r\n{}{headers}\r\ncontent-length: {}\r\n\r\n",
            self.authorization,
            body.len()
        );
        self.stream.get_mut().write_all(&[head.as_bytes(), body].concat())
    }

    /// The body of a stream is left to be read.
    pub(crate) fn read(&mut self) -> io::Result<Answer> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.stream.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        head.make_ascii_lowercase();
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        self.stream.read_exact(&mut body)?;
        Ok(Answer {
            status: head[9..12].parse().unwrap(),
            head,
            body: String::from_utf8(body).unwrap(),
        })
    }

    pub(crate) fn try_ask(&mut self, request: &str, body: impl AsRef<[u8]>) -> io::Result<Answer> {
        self.write(request, body).and_then(|()| self.read())
    }

    pub(crate) fn ask(&mut self, request: &str, body: impl AsRef<[u8]>) -> Answer {
        self.try_ask(request, body).unwrap()
    }
}

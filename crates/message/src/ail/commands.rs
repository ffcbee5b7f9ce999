//! The built-in commands.

pub(super) struct Command {
    pub(super) name: &'static str,
    /// What it is for, in a prompt.
    pub(super) purpose: &'static str,
    /// What the sender does, in English. `{}` is the receiver.
    pub(super) act: &'static str,
}

const fn command(name: &'static str, purpose: &'static str, act: &'static str) -> Command {
    Command { name, purpose, act }
}

pub(super) const BUILT_IN: [Command; 35] = [
    command("REQ", "request", "makes a request of {}"),
    command("RES", "request", "responds to {}"),
    command("GET", "request", "asks {} for data"),
    command("SET", "request", "tells {} to set a value"),
    command("DEL", "request", "tells {} to delete data"),
    command("PUT", "request", "tells {} to create or replace data"),
    command("ACK", "control", "confirms receipt to {}"),
    command("NAK", "control", "turns down a message from {}"),
    command("PING", "control", "checks that it can reach {}"),
    command("PONG", "control", "answers a ping from {}"),
    command("NOP", "control", "asks nothing of {}"),
    command("EVT", "notice", "tells {} of an event"),
    command("LOG", "notice", "sends {} a log entry"),
    command("WARN", "notice", "warns {}"),
    command("NOTE", "notice", "sends {} a note"),
    command("ERR", "error", "reports an error to {}"),
    command("FAIL", "error", "tells {} that an operation failed"),
    command("SUB", "topics", "subscribes to a topic with {}"),
    command("UNSUB", "topics", "ends a subscription with {}"),
    command("PUB", "topics", "publishes to a topic through {}"),
    command("DO", "tasks", "tells {} to do a task"),
    command("DONE", "tasks", "tells {} that a task is done"),
    command("CANCEL", "tasks", "tells {} to cancel a task"),
    command("WAIT", "tasks", "tells {} to wait"),
    command("RETRY", "tasks", "asks {} to try again"),
    command("DATA", "data", "sends data to {}"),
    command("STREAM", "data", "opens a stream to {}"),
    command("CHUNK", "data", "sends {} a part of a stream"),
    command("END", "data", "ends a stream to {}"),
    command("HELLO", "session", "opens a session with {}"),
    command("BYE", "session", "closes a session with {}"),
    command("SYNC", "session", "shares its state with {}"),
    command("META", "session", "sends metadata to {}"),
    command("REPORT", "with a body", "reports on a task to {}"),
    command("ISSUE", "with a body", "raises a problem with {}"),
];

pub(super) const RESERVED_NAMESPACES: [&str; 4] = ["SYS", "CORE", "DBG", "SEC"];

pub(super) fn built_in(name: &str) -> Option<&'static Command> {
    BUILT_IN.iter().find(|command| command.name == name)
}

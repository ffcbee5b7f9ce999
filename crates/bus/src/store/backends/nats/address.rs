//! Reads `nats://user:password@host:4222,other/name?ca=FILE`, and connects.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::types::error::{Error, Result, quoted};

const HINT: &str =
    "write nats://HOST:PORT[,HOST:PORT…][/NAME][?creds=FILE&ca=FILE&cert=FILE&key=FILE&replicas=N]";

/// It isn't `Debug`, and no error repeats the URL, as it may hold a password.
pub(super) struct Address {
    servers: Vec<ServerAddr>,
    /// Several buses can share one account.
    pub(super) name: String,
    pub(super) replicas: Option<u8>,
    user: Option<String>,
    password: Option<String>,
    credentials: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

fn read_file(path: &Path) -> Result<String> {
    std::fs::read_to_string(path)
        .map_err(|error| Error::io(format_args!("read {}", path.display()), &error))
}

fn parse_server(scheme: &str, host: &str) -> Result<ServerAddr> {
    if let Ok(url) = Url::parse(&format!("{scheme}://{host}"))
        && url.has_host()
        && let Ok(server) = ServerAddr::from_url(url)
    {
        return Ok(server);
    }
    Err(wrong("a host or its port can't be read"))
}

fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn wrong(why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the NATS URL is wrong: {why}"), HINT)
}

impl Address {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (scheme, rest) = text.split_once("://").expect("`Store::open` has found the scheme");
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        // An `@` in the tail means that the split fell within a password, which must not be shown as a host.
        if tail.contains('@') {
            return Err(wrong(
                "write `/`, `?` and `#` in a password, and `@` elsewhere, with percent signs",
            ));
        }

        // `Url` can't read a list of hosts, so it gets a stand-in, and the hosts are read one by
        // one.
        let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let url = Url::parse(&format!("{scheme}://{login}host{tail}")).map_err(wrong)?;
        let user = match url.username() {
            "" => None,
            name => Some(percent_decoded(name)),
        };

        let mut address = Self {
            servers: hosts
                .split(',')
                .map(|host| parse_server(scheme, host))
                .collect::<Result<_>>()?,
            name: bus_name(url.path())?,
            replicas: None,
            user,
            password: url.password().map(percent_decoded),
            credentials: None,
            ca_file: None,
            certificate: None,
            key: None,
        };
        for (key, value) in url.query_pairs() {
            address.set(&key, &value)?;
        }
        Ok(address)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "creds" => self.credentials = Some(value.into()),
            "ca" => self.ca_file = Some(value.into()),
            "cert" => self.certificate = Some(value.into()),
            "key" => self.key = Some(value.into()),
            "replicas" => {
                let replicas = value.parse().ok().filter(|replicas| (1..=5).contains(replicas));
                self.replicas = Some(replicas.ok_or_else(|| wrong("`replicas` is 1 to 5"))?);
            }
            _ => return Err(wrong(format_args!("there is no option {}", quoted(key)))),
        }
        Ok(())
    }

    pub(super) fn hosts(&self) -> String {
        let hosts =
            self.servers.iter().map(|server| format!("{}:{}", server.host(), server.port()));
        hosts.collect::<Vec<_>>().join(",")
    }

    pub(super) async fn connect(&self, timeout: Duration) -> Result<Client> {
        // Where a program links two providers and has chosen none, rustls would panic.
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but is the provider of async-nats"
        )]
        let provider = rustls::crypto::ring::default_provider();
        // This fails only if a provider is installed already, and any will do.
        _ = provider.install_default();

        let logged_in = self.with_login(ConnectOptions::new())?;
        let options = self.with_tls(logged_in)?.name("tersely").request_timeout(Some(timeout));
        options.connect(&self.servers[..]).await.map_err(|error| self.connect_error(&error))
    }

    fn connect_error(&self, error: &ConnectError) -> Error {
        let hint = match error.kind() {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                "give nats://USER:PASSWORD@HOST, nats://TOKEN@HOST or ?creds=FILE"
            }
            _ => {
                "start `nats-server` there with examples/nats.conf; a private certificate authority is given with ?ca=FILE"
            }
        };
        Error::store(format!("can't connect to NATS at {}: {error}", self.hosts())).with_hint(hint)
    }

    fn with_login(&self, mut options: ConnectOptions) -> Result<ConnectOptions> {
        match (self.user.clone(), self.password.clone()) {
            (Some(user), Some(password)) => options = options.user_and_password(user, password),
            (Some(token), None) => options = options.token(token),
            (None, _) => {}
        }
        let Some(path) = &self.credentials else { return Ok(options) };

        let file = read_file(path)?;
        let text = tersely_pack::internal::without_bom(&file).trim();
        // A user's NKey seed begins with `SU`. Anything else must be a `.creds` file.
        if text.starts_with("SU") {
            return Ok(options.nkey(text.into()));
        }
        options
            .credentials(&format!("{text}\n"))
            .map_err(|_| wrong(format_args!("{} holds no NATS credentials", path.display())))
    }

    fn with_tls(&self, mut options: ConnectOptions) -> Result<ConnectOptions> {
        // The client reads these files itself. Reading them first gives an error that names the
        // file.
        for path in [&self.ca_file, &self.certificate, &self.key].into_iter().flatten() {
            read_file(path)?;
        }

        if let Some(path) = self.ca_file.clone() {
            options = options.add_root_certificates(path).require_tls(true);
        }
        match (self.certificate.clone(), self.key.clone()) {
            (Some(certificate), Some(key)) => {
                Ok(options.add_client_certificate(certificate, key).require_tls(true))
            }
            (None, None) => Ok(options),
            _ => Err(wrong("`cert` and `key` go together")),
        }
    }
}

fn bus_name(path: &str) -> Result<String> {
    let name = path.trim_matches('/');
    if name.is_empty() {
        return Ok("bus".into());
    }
    if name.len() > 32 || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(wrong("the bus's name is up to 32 letters, digits and `-`"));
    }
    Ok(name.into())
}

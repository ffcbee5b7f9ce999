//! Reads `nats://user:password@host:4222,other/name?ca=FILE`, and connects.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::{Error, Result, shown};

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
    authority: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

fn wrong(why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the NATS URL is wrong: {why}"), HINT)
}

impl Address {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if tail.contains('@') {
            return Err(wrong(
                "write `/`, `?` and `#` in a password, and `@` elsewhere, with percent signs",
            ));
        }
        let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let url = Url::parse(&format!("{scheme}://{login}host{tail}")).map_err(wrong)?;
        let server = |host| {
            let server = Url::parse(&format!("{scheme}://{host}")).ok().filter(Url::has_host);
            let server = server.and_then(|server| ServerAddr::from_url(server).ok());
            server.ok_or_else(|| wrong("a host or its port can't be read"))
        };
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let mut address = Self {
            servers: hosts.split(',').map(server).collect::<Result<_>>()?,
            name: bus_name(url.path())?,
            replicas: None,
            user: Some(url.username()).filter(|user| !user.is_empty()).map(decoded),
            password: url.password().map(decoded),
            credentials: None,
            authority: None,
            certificate: None,
            key: None,
        };
        url.query_pairs().try_for_each(|(key, value)| address.set(&key, &value))?;
        Ok(address)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "creds" => self.credentials = Some(value.into()),
            "ca" => self.authority = Some(value.into()),
            "cert" => self.certificate = Some(value.into()),
            "key" => self.key = Some(value.into()),
            "replicas" => {
                let replicas = value.parse().ok().filter(|replicas| (1..=5).contains(replicas));
                self.replicas = Some(replicas.ok_or_else(|| wrong("`replicas` is 1 to 5"))?);
            }
            _ => return Err(wrong(format_args!("there is no option {}", shown(key)))),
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
        _ = provider.install_default();
        let options =
            self.secured(ConnectOptions::new())?.name("tersely").request_timeout(Some(timeout));
        options.connect(&self.servers[..]).await.map_err(|error| {
            let hint = match error.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    "give nats://USER:PASSWORD@HOST, nats://TOKEN@HOST or ?creds=FILE"
                }
                _ => "start `nats-server` there with examples/nats.conf; a private certificate authority is given with ?ca=FILE",
            };
            Error::store(format!("can't connect to NATS at {}: {error}", self.hosts())).with_hint(hint)
        })
    }

    fn secured(&self, options: ConnectOptions) -> Result<ConnectOptions> {
        let read = |path: &PathBuf| {
            std::fs::read_to_string(path)
                .map_err(|error| Error::io(format_args!("read {}", path.display()), &error))
        };
        let mut options = match (self.user.clone(), self.password.clone()) {
            (Some(user), Some(password)) => options.user_and_password(user, password),
            (Some(token), None) => options.token(token),
            _ => options,
        };
        if let Some(path) = &self.credentials {
            let text = read(path)?.trim_start_matches('\u{feff}').trim().to_owned() + "\n";
            let not_credentials =
                |_| wrong(format_args!("{} holds no NATS credentials", path.display()));
            options = match text.starts_with("SU") {
                true => options.nkey(text.trim().into()),
                false => options.credentials(&text).map_err(not_credentials)?,
            };
        }
        [&self.authority, &self.certificate, &self.key]
            .into_iter()
            .flatten()
            .try_for_each(|path| read(path).map(drop))?;
        if let Some(path) = self.authority.clone() {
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
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
    match path.trim_matches('/') {
        "" => Ok("bus".into()),
        name if name.len() <= 32 && name.chars().all(is_allowed) => Ok(name.into()),
        _ => Err(wrong("the bus's name is up to 32 letters, digits and `-`")),
    }
}

//! Who an `Authorization` header stands for: a bearer token of this router, or a name and a password.
//!
//! A browser sends neither of its own accord, as it would a cookie. Both end as soon as the account is dropped or its
//! password changes.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use stipple_access::random_token;
use stipple_document::{Result, bail};
use stipple_router::{Login, Router};

use crate::passes::{Digest, Passes};

pub const TOKEN_LIFE: Duration = Duration::from_secs(12 * 60 * 60);
/// A password is slow to check on purpose, so one that was right is trusted for this long.
const PASSWORD_LIFE: Duration = Duration::from_secs(5 * 60);

pub struct Logins {
    router: Arc<Router>,
    tokens: Passes<Login>,
    /// The last right password, by the address and the name that it came with.
    passwords: Passes<(Login, Digest)>,
}

enum Credentials<'a> {
    Token(&'a str),
    /// In Base64.
    Password(&'a str),
}

impl Logins {
    pub fn new(router: Arc<Router>) -> Logins {
        Logins { router, tokens: Passes::new(TOKEN_LIFE), passwords: Passes::new(PASSWORD_LIFE) }
    }

    /// Like [`Logins::identify`], but refuses a stranger if the cluster needs logins.
    pub async fn require(&self, peer: SocketAddr, headers: &HeaderMap) -> Result<Option<Login>> {
        let login = self.identify(peer, headers).await?;
        if login.is_none() && self.router.needs_login() {
            bail!(AuthenticationFailed, "this needs a login: a token from /api/v1/login, or Basic credentials");
        }
        Ok(login)
    }

    /// Credentials that are given must be right, even if the cluster needs none.
    pub async fn identify(&self, peer: SocketAddr, headers: &HeaderMap) -> Result<Option<Login>> {
        match credentials(headers)? {
            None => Ok(None),
            Some(Credentials::Token(token)) => match self.tokens.holder(token, self.now()) {
                Some(login) if self.router.is_valid(&login) => Ok(Some(login)),
                _ => bail!(AuthenticationFailed, "the token has ended, or is another router's; log in again"),
            },
            Some(Credentials::Password(encoded)) => self.check_password(peer, encoded).await.map(Some),
        }
    }

    pub fn issue_token(&self, login: Login) -> String {
        let token = random_token();
        self.tokens.issue(&token, login, self.now(), is_same_user);
        token
    }

    /// Whoever has no token is logged out already.
    pub fn end_token(&self, headers: &HeaderMap) -> Result<()> {
        if let Some(Credentials::Token(token)) = credentials(headers)? {
            self.tokens.revoke(token);
        }
        Ok(())
    }

    async fn check_password(&self, peer: SocketAddr, encoded: &str) -> Result<Login> {
        let decoded = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let Some((name, password)) = decoded.as_deref().and_then(|decoded| decoded.split_once(':')) else {
            bail!(AuthenticationFailed, "Basic credentials must be 'user:password', in UTF-8 and Base64")
        };
        // A remembered password passes without being slowed, which would let it be guessed at full speed. So it
        // counts only for its own address, and only until another is tried from there.
        let (claim, digest) = (format!("{} {name}", peer.ip()), self.passwords.digest(password));
        match self.passwords.holder(&claim, self.now()) {
            Some((login, right)) if right == digest && self.router.is_valid(&login) => return Ok(login),
            _ => self.passwords.revoke(&claim),
        }
        // No database has a slash in its name.
        let (database, user) = name.split_once('/').unwrap_or(("admin", name));
        let login = self.router.log_in(peer, database, user, password).await?;
        self.passwords.issue(&claim, (login.clone(), digest), self.now(), |one, other| is_same_user(&one.0, &other.0));
        Ok(login)
    }

    fn now(&self) -> Duration {
        self.router.host().clock.monotonic()
    }
}

fn is_same_user(one: &Login, other: &Login) -> bool {
    (one.user(), one.database()) == (other.user(), other.database())
}

fn credentials(headers: &HeaderMap) -> Result<Option<Credentials<'_>>> {
    let Some(header) = headers.get(AUTHORIZATION) else { return Ok(None) };
    Ok(Some(match header.to_str().ok().and_then(|header| header.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("Bearer") => Credentials::Token(token.trim()),
        Some((scheme, encoded)) if scheme.eq_ignore_ascii_case("Basic") => Credentials::Password(encoded.trim()),
        _ => bail!(AuthenticationFailed, "the Authorization header must have the scheme Bearer or Basic"),
    }))
}

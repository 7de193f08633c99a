//! What is kept of a password (RFC 5802 with SHA-256), and the other things that need a hash or a secret draw.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use aws_lc_rs::{constant_time, digest, hmac, pbkdf2, rand};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use stipple_document::{Code, Error, Result, bail};

pub const MECHANISM: &str = "SCRAM-SHA-256";

const PASSWORD_BYTES_MAX: usize = 1024;
/// These two are MongoDB's. Some drivers take no salt of another length.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(15_000).unwrap();
const SALT_BYTES: usize = 28;
/// Drivers refuse fewer, and more would let a login hold a core.
const ITERATIONS_ALLOWED: std::ops::RangeInclusive<u32> = 4096..=1_000_000;

pub(crate) type Key = [u8; 32];

/// Enough to check a password, and not enough to log in. Its text is `SCRAM-SHA-256$ITERATIONS:SALT$STORED:SERVER`.
#[derive(Clone)]
pub struct Credential {
    pub(crate) iterations: NonZeroU32,
    pub(crate) salt: Vec<u8>,
    pub(crate) stored_key: Key,
    pub(crate) server_key: Key,
}

impl Credential {
    /// It takes milliseconds, on purpose.
    pub fn new(password: &str) -> Result<Credential> {
        Credential::derive(password, random::<SALT_BYTES>().into(), ITERATIONS)
    }

    pub(crate) fn derive(password: &str, salt: Vec<u8>, iterations: NonZeroU32) -> Result<Credential> {
        if password.len() > PASSWORD_BYTES_MAX {
            bail!(BadValue, "a password has at most {PASSWORD_BYTES_MAX} bytes");
        }
        // The library's error would show a letter of the password.
        let Ok(prepared) = stringprep::saslprep(password) else {
            bail!(50692, "the password has a character that SASLprep forbids, such as a control character")
        };
        if prepared.is_empty() {
            bail!(50687, "a password cannot be empty");
        }
        let mut salted = Key::default();
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations, &salt, prepared.as_bytes(), &mut salted);
        let (stored_key, server_key) = (hash(&sign(&salted, b"Client Key")), sign(&salted, b"Server Key"));
        Ok(Credential { iterations, salt, stored_key, server_key })
    }

    /// Stands in for a user that does not exist. It is the same each time, and no password fits it.
    pub(crate) fn decoy(secret: &[u8], name: &str) -> Credential {
        let salt = sign(secret, name.as_bytes())[..SALT_BYTES].into();
        Credential { iterations: ITERATIONS, salt, stored_key: Key::default(), server_key: Key::default() }
    }

    /// It takes as long as [`Credential::new`].
    pub fn accepts(&self, password: &str) -> bool {
        Credential::derive(password, self.salt.clone(), self.iterations)
            .is_ok_and(|given| self.is_key(&given.stored_key))
    }

    /// No secret, and drawn anew whenever a password is set, so it tells one setting from another.
    pub fn salt(&self) -> &[u8] {
        &self.salt
    }

    pub(crate) fn is_key(&self, stored_key: &Key) -> bool {
        constant_time::verify_slices_are_equal(&self.stored_key, stored_key).is_ok()
    }
}

impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [salt, stored, server] =
            [&self.salt[..], &self.stored_key, &self.server_key].map(|bytes| BASE64_STANDARD.encode(bytes));
        write!(f, "{MECHANISM}${}:{salt}${stored}:{server}", self.iterations)
    }
}

/// Shows nothing, since the keys let a password be guessed at leisure.
impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").finish_non_exhaustive()
    }
}

impl FromStr for Credential {
    type Err = Error;

    fn from_str(text: &str) -> Result<Credential> {
        let bytes = |text: &str| BASE64_STANDARD.decode(text).ok();
        let read = || {
            let (recipe, keys) = text.strip_prefix(MECHANISM)?.strip_prefix('$')?.split_once('$')?;
            let ((iterations, salt), (stored, server)) = (recipe.split_once(':')?, keys.split_once(':')?);
            Some(Credential {
                iterations: iterations
                    .parse()
                    .ok()
                    .filter(|count: &NonZeroU32| ITERATIONS_ALLOWED.contains(&count.get()))?,
                salt: bytes(salt).filter(|salt| (16..=64).contains(&salt.len()))?,
                stored_key: bytes(stored)?.try_into().ok()?,
                server_key: bytes(server)?.try_into().ok()?,
            })
        };
        let form = "ITERATIONS:SALT$STORED_KEY:SERVER_KEY";
        read().ok_or_else(|| Error::new(Code::BadValue, format!("a credential has the form {MECHANISM}${form}")))
    }
}

/// 192 bits that nobody can guess, as text that needs no escaping in a URI.
pub fn random_token() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(random::<24>())
}

/// The name under which a user's session is kept. No id that another user gives leads to it.
pub fn private_session(user_id: &[u8; 16], session: &[u8]) -> [u8; 16] {
    *hash(&[user_id, session].concat()).first_chunk().expect("a hash is longer")
}

pub(crate) fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub(crate) fn hash(bytes: &[u8]) -> Key {
    digest::digest(&digest::SHA256, bytes).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

pub(crate) fn sign(key: &[u8], message: &[u8]) -> Key {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_text_accepts_the_password_in_any_form_that_saslprep_makes_equal() {
        let credential: Credential = Credential::new("I\u{AD}X").unwrap().to_string().parse().unwrap();
        assert!(credential.accepts("IX") && credential.accepts("\u{2168}"));
        assert!(!credential.accepts("ix") && !credential.accepts(""));
    }

    #[test]
    fn a_refusal_never_repeats_the_secret() {
        for password in ["", "\u{AD}", "hunter\u{7}", &"hunter".repeat(200)] {
            assert!(!Credential::new(password).unwrap_err().message.contains("hunter"));
        }
        assert!(!"SCRAM-SHA-256$1:hunter$a:b".parse::<Credential>().unwrap_err().message.contains("hunter"));
    }
}

//! The server's side of SCRAM-SHA-256 (RFC 5802 and 7677), without channel binding, which no driver offers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stipple_document::{Code, Error};

use crate::credential::{Key, hash, sign};
use crate::{Credential, random_token};

const OPENING_BYTES_MAX: usize = 2 << 10;

/// The one answer to every kind of failed login, so that it tells nothing.
pub fn login_failed() -> Error {
    Error::new(Code::AuthenticationFailed, "Authentication failed.")
}

/// The client's first message.
pub struct Opening<'a> {
    pub user: String,
    header: &'a str,
    rest: &'a str,
    nonce: &'a str,
}

/// An exchange that waits for the client's proof.
pub struct Challenge {
    /// The server's first message.
    pub text: String,
    opening: String,
    /// What the client's last message has to start with.
    expected: String,
    credential: Credential,
}

impl<'a> Opening<'a> {
    pub fn parse(message: &'a [u8]) -> Option<Opening<'a>> {
        let text = str::from_utf8(message).ok().filter(|text| text.len() <= OPENING_BYTES_MAX)?;
        let (header, rest) = text.split_at_checked(3).filter(|(header, _)| matches!(*header, "n,," | "y,,"))?;
        let mut attributes = rest.split(',');
        let user = unescape(attributes.next()?.strip_prefix("n=")?)?;
        let nonce = attributes.next()?.strip_prefix("r=").filter(|nonce| !nonce.is_empty())?;
        Some(Opening { user, header, rest, nonce })
    }

    pub fn challenge(&self, credential: Credential) -> Challenge {
        self.challenge_with(credential, &random_token())
    }

    fn challenge_with(&self, credential: Credential, own_nonce: &str) -> Challenge {
        let (nonce, salt) = (format!("{}{own_nonce}", self.nonce), BASE64_STANDARD.encode(&credential.salt));
        Challenge {
            text: format!("r={nonce},s={salt},i={}", credential.iterations),
            opening: self.rest.to_owned(),
            expected: format!("c={},r={nonce}", BASE64_STANDARD.encode(self.header)),
            credential,
        }
    }
}

impl Challenge {
    pub fn credential(&self) -> &Credential {
        &self.credential
    }

    /// The server's last message, if the client's proves that it knows the password.
    pub fn verify(&self, message: &[u8]) -> Option<String> {
        let (signed, proof) = str::from_utf8(message).ok()?.rsplit_once(",p=")?;
        signed
            .strip_prefix(&self.expected)
            .filter(|extensions| extensions.is_empty() || extensions.starts_with(','))?;
        let proof: Key = BASE64_STANDARD.decode(proof).ok()?.try_into().ok()?;
        let transcript = format!("{},{},{signed}", self.opening, self.text);
        let signature = sign(&self.credential.stored_key, transcript.as_bytes());
        let client_key: Key = std::array::from_fn(|at| proof[at] ^ signature[at]);
        let own_proof = sign(&self.credential.server_key, transcript.as_bytes());
        self.credential.is_key(&hash(&client_key)).then(|| format!("v={}", BASE64_STANDARD.encode(own_proof)))
    }
}

fn unescape(name: &str) -> Option<String> {
    let mut parts = name.split('=');
    let mut plain = parts.next()?.to_owned();
    for part in parts {
        let (letter, rest) =
            part.strip_prefix("2C").map(|rest| (',', rest)).or(part.strip_prefix("3D").map(|rest| ('=', rest)))?;
        plain.push(letter);
        plain.push_str(rest);
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONCE: &str = "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
    const PROOF: &str = "dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";

    /// The example of RFC 7677.
    fn challenge(password: &str, own_nonce: &str) -> Challenge {
        let salt = BASE64_STANDARD.decode("W22ZaJ0SNY7soEsUEjb6gQ==").unwrap();
        let credential = Credential::derive(password, salt, 4096.try_into().unwrap()).unwrap();
        Opening::parse(b"n,,n=user,r=rOprNGfwEbeRWgbNEkqO").unwrap().challenge_with(credential, own_nonce)
    }

    #[test]
    fn follows_the_standard_and_takes_a_proof_only_for_its_password_and_nonce() {
        let (proof, own_nonce) = (format!("c=biws,r={NONCE},p={PROOF}"), &NONCE[20..]);
        let right = challenge("pencil", own_nonce);
        assert_eq!(right.text, format!("r={NONCE},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096"));
        assert_eq!(right.verify(proof.as_bytes()).unwrap(), "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
        assert!((0..proof.len()).all(|end| right.verify(&proof.as_bytes()[..end]).is_none()));
        assert_eq!(challenge("pen", own_nonce).verify(proof.as_bytes()), None);
        assert_eq!(challenge("pencil", "another").verify(proof.as_bytes()), None);
    }

    #[test]
    fn reads_escaped_names_and_refuses_other_openings() {
        assert_eq!(Opening::parse(b"y,,n=a=2Cb=3D2C,r=x").unwrap().user, "a,b=2C");
        for bad in
            ["", "n,,", "n,,n=a", "n,,n=a,r=", "n,,n=a=b,r=x", "n,a=root,n=a,r=x", "p=tls,,n=a,r=x", "n,,m=1,n=a,r=x"]
        {
            assert!(Opening::parse(bad.as_bytes()).is_none(), "{bad}");
        }
    }
}

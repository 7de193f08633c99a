//! The client's side of SCRAM-SHA-256, for a user of the database `admin`.

use anyhow::{Context, Result, anyhow, ensure};
use aws_lc_rs::{digest, hmac, pbkdf2, rand};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use bson::spec::BinarySubtype;
use bson::{Binary, Document, doc};

use crate::wire::Connection;

#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
    pub fn perform(&self, connection: &mut Connection) -> Result<()> {
        let mut nonce = [0; 24];
        rand::fill(&mut nonce).map_err(|_| anyhow!("the system gives no random numbers"))?;
        let nonce = BASE64.encode(nonce);
        let first = format!("n={},r={nonce}", self.user.replace('=', "=3D").replace(',', "=2C"));
        let start = doc! {"saslStart": 1, "mechanism": "SCRAM-SHA-256", "options": {"skipEmptyExchange": true}};
        let (conversation, challenge) = step(connection, start, format!("n,,{first}"))?;
        let part = |name| challenge.split(',').find_map(|part| part.strip_prefix(name)).context("a challenge is short");
        ensure!(part("r=")?.starts_with(&nonce), "the challenge is for another login");

        let password = stringprep::saslprep(&self.password).ok().context("the password has a forbidden character")?;
        let (salt, iterations, mut salted) = (BASE64.decode(part("s=")?)?, part("i=")?.parse()?, [0; 32]);
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations, &salt, password.as_bytes(), &mut salted);
        let last = format!("c=biws,r={}", part("r=")?);
        let (transcript, client_key) = (format!("{first},{challenge},{last}"), sign(&salted, "Client Key"));
        let signature = sign(digest::digest(&digest::SHA256, &client_key).as_ref(), &transcript);
        let proof = BASE64.encode(Vec::from_iter(client_key.iter().zip(signature).map(|(key, mask)| key ^ mask)));
        let finish = doc! {"saslContinue": 1, "conversationId": conversation};
        let (_, verdict) = step(connection, finish, format!("{last},p={proof}"))?;
        let expected = BASE64.encode(sign(&sign(&salted, "Server Key"), &transcript));
        ensure!(verdict == format!("v={expected}"), "the server does not know the password");
        Ok(())
    }
}

/// Returns the conversation's id, and what the server said.
fn step(connection: &mut Connection, mut command: Document, payload: String) -> Result<(i32, String)> {
    command.insert("payload", Binary { subtype: BinarySubtype::Generic, bytes: payload.into() });
    let reply = Document::from_reader(connection.command("admin", command)?.as_bytes())?;
    Ok((reply.get_i32("conversationId")?, String::from_utf8(reply.get_binary_generic("payload")?.clone())?))
}

fn sign(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes()).as_ref().to_vec()
}

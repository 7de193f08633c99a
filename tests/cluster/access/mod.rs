//! Logins and roles, over bare connections that log in with a SCRAM client of their own.

mod accounts;
mod logins;
mod reach;
mod tools;
mod walk;

use aws_lc_rs::{digest, hmac, pbkdf2};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document, doc};
use stipple_access::Credential;

use crate::harness::*;

/// Every user's, unless a test changes it.
const PASSWORD: &str = "correct-horse";
const UNAUTHORIZED: i32 = 13;
const AUTHENTICATION_FAILED: i32 = 18;

fn settings(password: &str) -> String {
    let credential = Credential::new(password).unwrap();
    format!("logins = true\nfirst_administrator = {{ name = 'root', credential = '{credential}' }}")
}

/// One node with two shards, which logs every command as slow.
fn single() -> Cluster {
    Cluster::from_topology(&format!(
        "{}\nname = 'access'\nslow_query_milliseconds = 0\n[[node]]\nid = 1\nname = 'n1'\naddress = '127.0.0.1'\n\
         client_port = 1\nroles = ['router', 'config', 'shard1', 'shard2']",
        settings(PASSWORD)
    ))
}

/// Extended JSON, with single quotes for double.
fn parse(text: &str) -> Document {
    let json: serde_json::Value = serde_json::from_str(&text.replace('\'', "\"")).expect(text);
    Bson::try_from(json).unwrap().as_document().unwrap().clone()
}

fn binary(text: &str) -> Binary {
    Binary { subtype: BinarySubtype::Generic, bytes: text.into() }
}

/// Zero for success.
fn code(reply: &Document) -> i32 {
    let first_write = reply.get_array("writeErrors").ok().and_then(|errors| errors[0].as_document());
    first_write.unwrap_or(reply).get_i32("code").unwrap_or(0)
}

fn first_batch(reply: &Document) -> Vec<Document> {
    let batch = reply.get_document("cursor").unwrap().get_array("firstBatch").unwrap();
    batch.iter().map(|document| document.as_document().unwrap().clone()).collect()
}

struct Connection(Wire);

impl Connection {
    fn open(cluster: &Cluster, node: &str) -> Self {
        Self(cluster.wire(node))
    }

    /// Logged in as a user of `admin`.
    fn of(cluster: &Cluster, node: &str, user: &str) -> Self {
        let mut connection = Self::open(cluster, node);
        assert_eq!(code(&connection.log_in("admin", user, PASSWORD)), 0, "{user} cannot log in");
        connection
    }

    /// Makes a user of `admin` whose one role has these privileges, each as `DATABASE.COLLECTION ACTION...`.
    fn make_user(&mut self, cluster: &Cluster, name: &str, privileges: &[&str]) -> Self {
        let privilege = |text: &&str| {
            let (resource, actions) = text.split_once(' ').unwrap();
            let (database, collection) = resource.split_once('.').unwrap();
            doc! {"resource": {"db": database, "collection": collection}, "actions": Vec::from_iter(actions.split(' '))}
        };
        let privileges = Vec::from_iter(privileges.iter().map(privilege));
        self.succeed("admin", doc! {"createRole": name, "privileges": privileges, "roles": []});
        self.succeed("admin", doc! {"createUser": name, "pwd": PASSWORD, "roles": [name]});
        Self::of(cluster, "n1", name)
    }

    fn run(&mut self, database: &str, mut command: Document) -> Document {
        command.insert("$db", database);
        self.0.exchange(&message(&command.to_vec().unwrap(), &[])).try_into().unwrap()
    }

    #[track_caller]
    fn expect(&mut self, expected: i32, database: &str, command: Document) -> Document {
        let reply = self.run(database, command.clone());
        assert_eq!(code(&reply), expected, "{command} gave {reply}");
        reply
    }

    #[track_caller]
    fn succeed(&mut self, database: &str, command: Document) -> Document {
        self.expect(0, database, command)
    }

    #[track_caller]
    fn is_refused(&mut self, database: &str, command: Document) {
        self.expect(UNAUTHORIZED, database, command);
    }

    /// The server's last reply.
    fn log_in(&mut self, database: &str, user: &str, password: &str) -> Document {
        let challenge = self.challenge(database, user);
        self.run(database, proof(user, password, &challenge))
    }

    fn challenge(&mut self, database: &str, user: &str) -> String {
        let payload = binary(&format!("n,,n={user},r=nonce"));
        let reply = self.succeed(database, doc! {"saslStart": 1, "mechanism": "SCRAM-SHA-256", "payload": payload});
        String::from_utf8(reply.get_binary_generic("payload").unwrap().clone()).unwrap()
    }
}

/// The `saslContinue` that answers a challenge.
fn proof(user: &str, password: &str, challenge: &str) -> Document {
    let [nonce, salt, iterations] = Vec::from_iter(challenge.split(',').map(|attribute| &attribute[2..]))[..] else {
        panic!("{challenge} is no challenge")
    };
    let sign = |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes());
    let (mut salted, salt) = ([0; 32], BASE64_STANDARD.decode(salt).unwrap());
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations.parse().unwrap(), &salt, password.as_bytes(), &mut salted);
    let (key, signed) = (sign(&salted, "Client Key"), format!("c=biws,r={nonce}"));
    let stored = digest::digest(&digest::SHA256, key.as_ref());
    let signature = sign(stored.as_ref(), &format!("n={user},r=nonce,{challenge},{signed}"));
    let proof = Vec::from_iter(key.as_ref().iter().zip(signature.as_ref()).map(|(left, right)| left ^ right));
    doc! {"saslContinue": 1, "conversationId": 1, "payload": binary(&format!("{signed},p={}", BASE64_STANDARD.encode(proof)))}
}

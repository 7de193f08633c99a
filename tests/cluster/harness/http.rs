//! A bare HTTP client, which sends what it is told to on a connection of its own.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value as Json;

use super::{Cluster, WAIT_MAX};

#[derive(Clone)]
pub struct Http {
    pub address: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
    /// False if the connection broke in the middle of a stream.
    pub is_whole: bool,
}

impl Http {
    pub fn to(cluster: &Cluster, node: &str) -> Self {
        let address = cluster.topology().node(node).unwrap().client_address().unwrap().to_string();
        let bare = Self { address, headers: Vec::new() };
        bare.with("Host", &bare.address).with("Content-Type", "application/json").with("Connection", "close")
    }

    /// A client that sends this header, in place of any of its name.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let others = self.headers.iter().filter(|(other, _)| other != name).cloned();
        Self { address: self.address.clone(), headers: others.chain([(name.into(), value.into())]).collect() }
    }

    /// A client that sends the token of a login, which must succeed.
    #[track_caller]
    pub fn log_in(&self, user: &str, password: &str) -> Self {
        let answer = self.post("/api/v1/login", serde_json::json!({"user": user, "password": password})).json();
        self.with("Authorization", &format!("Bearer {}", answer["token"].as_str().unwrap()))
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.send("POST", path, body)
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn command(&self, database: &str, command: Json) -> Json {
        self.post(&format!("/api/v1/databases/{database}/command"), command).json()
    }

    pub fn send(&self, method: &str, path: &str, body: impl ToString) -> Answer {
        Answer::read(self.begin(method, path, body))
    }

    /// Sends a request, and leaves its answer unread.
    pub fn begin(&self, method: &str, path: &str, body: impl ToString) -> TcpStream {
        self.begin_on(TcpStream::connect(&self.address).unwrap(), method, path, body)
    }

    pub fn begin_on(&self, mut stream: TcpStream, method: &str, path: &str, body: impl ToString) -> TcpStream {
        let body = body.to_string();
        let mut headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        if !headers.contains("Content-Length") {
            headers += &format!("Content-Length: {}\r\n", body.len());
        }
        stream.set_read_timeout(Some(WAIT_MAX)).unwrap();
        stream.write_all(format!("{method} {path} HTTP/1.1\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        stream
    }
}

impl Answer {
    pub fn read(mut stream: impl Read) -> Self {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let (head, body) = split_at(&bytes, b"\r\n\r\n").expect("the server answers");
        let mut answer =
            Self { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into(), is_whole: true };
        if answer.header("transfer-encoding") == Some("chunked") {
            (answer.body, answer.is_whole) = (Vec::new(), false);
            let mut rest = body;
            while let Some((length, after)) = split_at(rest, b"\r\n") {
                let length = usize::from_str_radix(length, 16).unwrap();
                answer.body.extend(after.iter().take(length));
                (rest, answer.is_whole) = (after.get(length + 2..).unwrap_or_default(), length == 0);
            }
        }
        answer
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// Of an answer that must be a success.
    #[track_caller]
    pub fn text(&self) -> &str {
        let text = str::from_utf8(&self.body).unwrap();
        assert!(self.status < 300 && self.is_whole, "status {}: {text:.1000}", self.status);
        text
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(self.text()).unwrap()
    }

    /// Asserts the status, and that the error's message holds `cause`. Returns the error.
    #[track_caller]
    pub fn refused(&self, status: u16, cause: &str) -> Json {
        let text = String::from_utf8_lossy(&self.body);
        let error = serde_json::from_str::<Json>(&text).unwrap_or_default()["error"].take();
        let is_expected = self.status == status && error["message"].as_str().is_some_and(|it| it.contains(cause));
        assert!(is_expected, "expected {status} about {cause:?}, got {}: {text:.1000}", self.status);
        error
    }
}

fn split_at<'a>(bytes: &'a [u8], mark: &[u8]) -> Option<(&'a str, &'a [u8])> {
    let at = bytes.windows(mark.len()).position(|window| window == mark)?;
    Some((str::from_utf8(&bytes[..at]).unwrap(), &bytes[at + mark.len()..]))
}

//! `stipple serve` as a child process, which ends when it is dropped.

use std::path::Path;
use std::process::Stdio;

use stipple_client::Client;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub struct Server(Child);

impl Server {
    /// As `kill -9`.
    pub async fn kill(mut self) {
        self.0.kill().await.unwrap();
    }
}

pub fn serve_command(directory: &Path, port: u16) -> std::process::Command {
    let mut command = super::stipple();
    command.args(["serve", "--port", &port.to_string(), "--dir"]).arg(directory);
    command
}

/// Returns once the server listens.
pub async fn serve(directory: &Path, port: u16, options: &[&str]) -> (Server, Client) {
    let mut command = Command::from(serve_command(directory, port));
    let mut child =
        command.args(options).stdout(Stdio::piped()).env("RUST_LOG", "off").kill_on_drop(true).spawn().unwrap();
    let ready = BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).await.unwrap();
    assert!(ready > 0, "the server did not start");
    (Server(child), Client::connect(&format!("mongodb://127.0.0.1:{port}")).await.unwrap())
}

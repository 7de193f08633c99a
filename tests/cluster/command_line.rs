//! Starting a server, and being told in one line why it cannot start.

use std::net::TcpListener;

use bson::doc;
use tempfile::TempDir;

use crate::harness::*;

#[track_caller]
fn assert_one_line(errors: String, cause: &str) {
    assert!(errors.lines().count() == 1 && errors.contains(cause), "expected one line about {cause:?}: {errors}");
}

#[tokio::test]
async fn serve_holds_its_folder_and_keeps_its_data_across_a_kill() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    for run in 0..2 {
        let (server, client) = serve(directory.path(), ports.first, &[]).await;
        assert_eq!(client.list_shards().await.unwrap().len(), 1);
        let points = client.collection("single", "points");
        points.driver().insert_one(doc! {"_id": run}).await.unwrap();
        assert_eq!(ids(&find(&points, doc! {}).await), Vec::from_iter(0..=run));
        assert_one_line(
            fails(&mut serve_command(directory.path(), ports.first + 1)),
            directory.path().to_str().unwrap(),
        );
        server.kill().await;
    }
}

#[test]
fn a_port_in_use_is_named() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let _occupant = TcpListener::bind(("127.0.0.1", ports.first)).unwrap();
    assert_one_line(fails(&mut serve_command(directory.path(), ports.first)), &ports.first.to_string());
}

#[test]
fn a_node_cannot_run_twice() {
    let cluster = Cluster::shared();
    assert_one_line(fails(stipple().arg("node").arg(cluster.directory()).arg("n1")), "another process");
}

#[test]
fn a_reader_that_has_left_is_no_failure() {
    let (folder, (reader, writer)) = (TempDir::new().unwrap(), std::io::pipe().unwrap());
    drop(reader);
    succeeds(stipple().args(["cluster", "init"]).arg(folder.path().join("new")).stdout(writer));
}

#[test]
fn a_cluster_that_was_never_started_is_named() {
    let (ports, folder) = (Ports::claim(), TempDir::new().unwrap());
    succeeds(stipple().args(["cluster", "init", "--port", &ports.first.to_string()]).arg(folder.path()));
    assert_one_line(fails(stipple().args(["cluster", "status"]).arg(folder.path())), "error: no node is running");
}

//! Probes and metrics while a cluster loses its nodes.

use crate::harness::*;

#[tokio::test]
async fn probes_and_metrics_tell_a_lost_node_from_a_lost_majority() {
    let mut cluster = Cluster::start();
    let http = Http::to(&cluster, "n1");
    let balancer = http.with("Host", "balancer.example");
    let has_line = |wanted: &str| http.get("/metrics").text().lines().any(|line| line == wanted);
    cluster.settle().await;
    balancer.get("/metrics").refused(403, "balancer.example");

    cluster.kill("n3");
    eventually("n3 is reported down", async || has_line("stipple_node_up{node=\"n3\"} 0.0")).await;
    eventually("n1 is ready", async || balancer.get("/readyz").status == 200).await;

    cluster.kill("n2");
    eventually("n1 is not ready", async || balancer.get("/readyz").status == 503).await;
    assert_eq!(balancer.get("/healthz").text(), "ok\n");
    assert!(has_line("stipple_cluster_reachable 0.0"));
}

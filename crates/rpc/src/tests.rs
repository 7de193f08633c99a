//! The search for a leader on paused time, and real gRPC on loopback.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use stipple_host::{Host, Interrupt, MemoryDisk};
use stipple_proto::replica_request::Body;
use stipple_proto::{RaftMessage, ReplicaRequest, ReplicaResponse, ReplicaStatus, ShardRequest, SnapshotPiece};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::{Instant, sleep};

use crate::tls::{Identity, PeerTls};
use crate::{Error, GroupClient, GrpcNetwork, Lane, MemoryCluster, Network, NodeId, Service};

/// Answers with a request's size if it leads. The request's name can ask for something else first.
#[derive(Default)]
struct Scale {
    node: NodeId,
    leader: Arc<AtomicU64>,
    hanging: Notify,
    dropped: Notify,
}

struct NotifyOnDrop<'a>(&'a Notify);

impl Drop for NotifyOnDrop<'_> {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}

impl Service for Scale {
    type Request = ReplicaRequest;

    async fn handle(self: Arc<Self>, request: ReplicaRequest) -> Result<ReplicaResponse, Error> {
        let Some(Body::Piece(piece)) = request.body else { unreachable!() };
        match &*piece.name {
            "panic" => panic!("as asked"),
            "stale" => return Err(Error::Stale),
            "slow" => sleep(Duration::from_secs(2)).await,
            "hang" => {
                let _guard = NotifyOnDrop(&self.dropped);
                self.hanging.notify_one();
                std::future::pending().await
            }
            "busy" => tokio::task::block_in_place(|| {
                self.hanging.notify_one();
                while !Interrupt::current().is_raised() {
                    std::thread::yield_now();
                }
                self.dropped.notify_one();
            }),
            _ => {}
        }
        let leader = self.leader.load(Relaxed);
        if leader != self.node {
            return Err(Error::NotLeader { leader: Some(leader).filter(|&node| node != 0) });
        }
        Ok(size(piece.contents.len()))
    }
}

fn request(name: &str, bytes: usize) -> ReplicaRequest {
    let piece = SnapshotPiece { name: name.to_owned(), contents: vec![0; bytes].into(), ..SnapshotPiece::default() };
    ReplicaRequest { body: Some(Body::Piece(piece)) }
}

fn size(bytes: usize) -> ReplicaResponse {
    ReplicaResponse { status: Some(ReplicaStatus { last_index: bytes as u64, ..ReplicaStatus::default() }) }
}

fn host() -> Host {
    Host::simulated(MemoryDisk::default(), 0)
}

#[tokio::test(start_paused = true)]
async fn a_client_follows_the_leader_until_its_patience_ends() {
    let (cluster, leader) = (MemoryCluster::default(), Arc::new(AtomicU64::new(3)));
    let networks = [1, 2, 3].map(|node| {
        let network = cluster.join(node, host());
        network.services().register(7, Arc::new(Scale { node, leader: leader.clone(), ..Scale::default() }));
        network
    });
    let client = GroupClient::new(networks[0].clone(), 7, vec![1, 2, 3]);
    assert_eq!(client.call(request("", 5)).await.unwrap().response, size(5));
    assert_eq!(client.leader(), 3);
    assert_eq!(client.call(request("stale", 0)).await.unwrap_err(), Error::Stale);
    assert_eq!(client.call_node(2, request("", 0)).await, Err(Error::NotLeader { leader: Some(3) }));

    cluster.isolate(3);
    leader.store(2, Relaxed);
    assert_eq!(client.call_within(request("slow", 0), Duration::from_secs(3)).await.unwrap().node, 2);

    cluster.crash(3);
    leader.store(0, Relaxed);
    let started = Instant::now();
    let error = client.call_within(request("", 0), Duration::from_secs(3)).await.unwrap_err();
    assert!(matches!(error, Error::Unreachable(_)));
    assert_eq!(started.elapsed().as_secs(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_search_follows_the_directory_and_reports_faults() {
    let (cluster, leader) = (MemoryCluster::default(), Arc::new(AtomicU64::new(3)));
    let networks = [1, 2, 3].map(|node| cluster.join(node, host()));
    networks[2].services().register(7, Arc::new(Scale { node: 3, leader, ..Scale::default() }));
    let (client, directory) = (GroupClient::of(networks[0].clone(), 7), networks[0].directory());
    let learn = async {
        directory.missed().await;
        directory.set(7, vec![2, 3]);
    };
    assert_eq!(tokio::join!(client.call(request("", 0)), learn).0.unwrap().node, 3);
    assert_eq!(GroupClient::of(networks[0].clone(), 7).leader(), 3);

    let (doubtful, certain) =
        (Error::Unreachable("a file is damaged".to_owned()), Error::internal("a file is damaged"));
    for (network, seconds, error) in [(&networks[1], 3, doubtful), (&networks[2], 0, certain)] {
        network.services().set_fault(7, Some("a file is damaged".to_owned()));
        let started = Instant::now();
        assert_eq!(client.call(ShardRequest::default()).await.unwrap_err(), error);
        assert_eq!(started.elapsed().as_secs(), seconds);
    }
    networks[2].services().unregister(7);
    assert_eq!(client.call_node(3, ShardRequest::default()).await, Err(Error::NotLeader { leader: None }));
}

#[tokio::test]
async fn grpc_bounds_its_calls_and_follows_changes_of_peers() {
    let (_callee, _, address) = callee().await;
    let (network, client) = caller("a", &address);
    // Nothing is sent or answered until this task yields.
    let mut calls: Vec<_> = (0..=1 << 16).map(|_| client.call_node(2, request("", 0))).collect();
    assert!(calls.pop().unwrap().await.unwrap_err().to_string().starts_with("too many calls"));
    let waiting = calls.pop().unwrap();
    network.remove_peer(2);
    assert!(matches!(waiting.await, Err(Error::Unreachable(_))));
    network.set_peer(2, &address);
    assert_eq!(client.call_node(2, request("", 1)).await, Ok(size(1)));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn grpc_interrupts_work_that_never_yields() {
    let (_callee, scale, address) = callee().await;
    let (_, client) = caller("a", &address);
    let busy = client.call_node(2, request("busy", 0));
    scale.hanging.notified().await;
    drop(busy);
    scale.dropped.notified().await;
}

/// Serves node 2 of cluster "a" on a free port.
async fn callee() -> (Arc<GrpcNetwork>, Arc<Scale>, String) {
    callee_under(None).await
}

async fn callee_under(tls: Option<PeerTls>) -> (Arc<GrpcNetwork>, Arc<Scale>, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let network = GrpcNetwork::new(host(), "a", 2, tls);
    let scale = Arc::new(Scale { node: 2, leader: Arc::new(2.into()), ..Scale::default() });
    network.services().register(7, scale.clone());
    network.serve(listener);
    (network, scale, address)
}

fn caller(cluster: &str, address: &str) -> (Arc<GrpcNetwork>, GroupClient) {
    caller_under(None, cluster, address)
}

fn caller_under(tls: Option<PeerTls>, cluster: &str, address: &str) -> (Arc<GrpcNetwork>, GroupClient) {
    let network = GrpcNetwork::new(host(), cluster, 1, tls);
    network.set_peer(2, address);
    (network.clone(), GroupClient::new(network, 7, vec![2]))
}

#[tokio::test]
async fn grpc_carries_calls_of_any_size_and_length_side_by_side() {
    let (callee, scale, address) = callee().await;
    let (network, client) = caller("a", &address);
    client.call(request("", 0)).await.unwrap();
    // This outlasts the silence that would mark a frozen node.
    let slow = client.call_node(2, request("slow", 1));
    let sizes = || (0..200).chain([50 << 20]);
    let answers = join_all(sizes().map(|bytes| client.call_node(2, request("", bytes)))).await;
    assert_eq!(answers, sizes().map(|bytes| Ok(size(bytes))).collect::<Vec<_>>());
    assert!(matches!(client.call_node(2, request("panic", 0)).await, Err(Error::Failure { code: 1, .. })));

    // The call arrives although it is never polled, and is cancelled when it is dropped.
    let hang = client.call_node(2, request("hang", 0));
    scale.hanging.notified().await;
    drop(hang);
    scale.dropped.notified().await;

    let (sender, mut received) = mpsc::unbounded_channel();
    callee.services().receive_raft(move |messages| sender.send(messages).unwrap());
    for lane in [Lane::Control, Lane::Entries] {
        let message = RaftMessage { to: 2, term: 9, ..RaftMessage::default() };
        assert!(network.send(lane, message.clone()));
        assert_eq!(received.recv().await, Some(vec![message]));
    }
    assert_eq!(slow.await, Ok(size(1)));
}

#[tokio::test]
async fn grpc_refuses_a_node_of_another_cluster() {
    let (_callee, _, address) = callee().await;
    let error = caller("b", &address).1.call_node(2, request("", 0)).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("cannot reach node 2 of cluster b at {address}: that address belongs to node 2 of cluster a")
    );
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Up,
    Frozen,
    Dead,
}

/// Relays connections to `target` as `link` allows, and returns its own address.
async fn relay(target: String, link: watch::Receiver<Link>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let (mut far, mut link) = (TcpStream::connect(&target).await.unwrap(), link.clone());
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = link.wait_for(|link| *link != Link::Up) => {}
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                }
                let _ = link.wait_for(|link| *link != Link::Frozen).await;
            });
        }
    });
    address
}

#[tokio::test]
async fn grpc_gives_up_on_a_frozen_or_dead_node_and_finds_it_again() {
    let (_callee, scale, address) = callee().await;
    let link = watch::Sender::new(Link::Up);
    let (_, client) = caller("a", &relay(address, link.subscribe()).await);
    for fault in [Link::Frozen, Link::Dead] {
        client.call(request("", 0)).await.unwrap();
        let hang = client.call_node(2, request("hang", 0));
        scale.hanging.notified().await;
        link.send_replace(fault);
        let error = hang.await.unwrap_err();
        assert_eq!(error.to_string().ends_with("it stopped answering"), fault == Link::Frozen, "{error}");
        let next = futures_util::FutureExt::now_or_never(client.call_node(2, request("", 0)));
        assert!(matches!(next, Some(Err(Error::Unreachable(_)))));
        link.send_replace(Link::Up);
        scale.dropped.notified().await;
    }
    assert_eq!(client.call(request("", 3)).await.unwrap().response, size(3));
}

type Authority = rcgen::CertifiedIssuer<'static, rcgen::KeyPair>;

fn authority() -> Authority {
    let mut parameters = rcgen::CertificateParams::default();
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    Authority::self_signed(parameters, rcgen::KeyPair::generate().unwrap()).unwrap()
}

fn tls(trusted: &Authority, signer: &Authority, host: &str) -> Option<PeerTls> {
    let (key, mut roots) = (rcgen::KeyPair::generate().unwrap(), tokio_rustls::rustls::RootCertStore::empty());
    roots.add(trusted.der().clone()).unwrap();
    let certificate = rcgen::CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, signer).unwrap();
    let identity = Identity { chain: vec![certificate.into()], key: key.serialize_der().try_into().unwrap() };
    Some(PeerTls::new(roots.into(), &identity).unwrap())
}

#[tokio::test]
async fn under_tls_only_nodes_of_one_authority_reach_each_other() {
    let (own, other, here) = (authority(), authority(), "127.0.0.1");
    let (_callee, _, address) = callee_under(tls(&own, &own, here)).await;
    let (_impostor, _, impostor) = callee_under(tls(&own, &other, here)).await;
    let (_misnamed, _, misnamed) = callee_under(tls(&own, &own, "elsewhere.test")).await;
    let (_plain, _, plain) = callee().await;
    for (case, caller_tls, address) in [
        ("a plain caller", None, &address),
        ("a caller of another authority", tls(&own, &other, here), &address),
        ("a callee of another authority", tls(&own, &own, here), &impostor),
        ("a callee with another host's certificate", tls(&own, &own, here), &misnamed),
        ("a plain callee", tls(&own, &own, here), &plain),
    ] {
        let answer = caller_under(caller_tls, "a", address).1.call_node(2, request("", 1)).await;
        assert!(matches!(answer, Err(Error::Unreachable(_))), "{case}: {answer:?}");
    }

    // A caller that stays silent holds up no one.
    let _silent = tokio::net::TcpStream::connect(&address).await.unwrap();
    let (_, client) = caller_under(tls(&own, &own, here), "a", &address);
    for bytes in [0, 5 << 20] {
        assert_eq!(client.call_node(2, request("", bytes)).await, Ok(size(bytes)));
    }
}

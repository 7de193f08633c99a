//! Grows and shrinks the cluster, as an administrator would: each request is repeated until it is done or refused.

use stipple_document::Code;
use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::{AddNode, AddShard, NodeMember, RemovalState, RemoveNode, RemoveShard};
use stipple_rpc::Error;

use crate::chance::{pause, percent, pick};
use crate::machine::Crash;
use crate::plan::{client_port, peer_port};
use crate::record::{self, Checker, Event};
use crate::world::World;

const SHARDS_MAX: usize = 3;
const POLLS_WHILE_EMPTY_MAX: u32 = 60;

/// A node is removed only once the spare has been added, so that every group can keep its number of replicas.
pub async fn change(world: &World, is_spare_added: &mut bool) {
    let Some(status) = world.status().await else { return };
    let (spare, request_id) = (world.plan.spare(), fastrand::u64(..));
    let shards = &status.groups[1..];
    let nodes = world.nodes();
    if percent(50) && world.plan.is_replicated() && !*is_spare_added {
        let node = NodeMember {
            id: spare,
            name: format!("n{spare}"),
            peer_address: format!("127.0.0.1:{}", peer_port(spare)),
            client_address: format!("127.0.0.1:{}", client_port(spare)),
            holds_config: true,
            holds_shards: true,
            ..NodeMember::default()
        };
        if carry_out(world, Event::NodeAdded, Kind::AddNode(AddNode { node: Some(node) })).await {
            *is_spare_added = true;
            world.members.lock().insert(spare);
            world.boot(spare);
        }
    } else if percent(60) && nodes.len() as u64 == spare {
        let node = pick(&nodes);
        let request = Kind::RemoveNode(RemoveNode { name: format!("n{node}"), request_id });
        if carry_out(world, Event::NodeRemoved, request).await {
            world.members.lock().remove(&node);
            world.machine(node).crash(Crash::Kill);
        }
    } else if percent(50) && shards.len() < SHARDS_MAX {
        let add = AddShard { request_id, best_compression: Some(request_id % 2 == 0), ..AddShard::default() };
        carry_out(world, Event::ShardAdded, Kind::AddShard(add)).await;
    } else {
        let request = Kind::RemoveShard(RemoveShard { name: pick(shards).name, request_id });
        carry_out(world, Event::ShardRemoved, request).await;
    }
}

/// Returns false if it was refused.
async fn carry_out(world: &World, event: Event, request: Kind) -> bool {
    record::show(format_args!("*** {request:?}"));
    let (mut has_begun, mut polls_while_empty) = (false, 0);
    loop {
        match world.ask_config(request.clone()).await {
            Ok(Some(Answer::Removal(removal))) if removal.state() != RemovalState::Completed => {
                has_begun = true;
                polls_while_empty +=
                    u32::from(event == Event::ShardRemoved && removal.chunks + removal.collections == 0);
                if polls_while_empty == POLLS_WHILE_EMPTY_MAX {
                    end_cursors(world);
                }
            }
            Ok(_) => {
                record::inject(event, "done");
                return true;
            }
            Err(Error::Failure { code, message }) if !world.explains(Code(code), &message) => {
                record::show(format_args!("refused: {message}"));
                if has_begun || Code(code) == Code::InternalError {
                    record::fail(Checker::Reply, format_args!("{request:?} -> {message}"));
                }
                return false;
            }
            Err(_) => {}
        }
        pause(200..800).await;
    }
}

/// A cursor that its client has abandoned would keep an emptied shard for ten minutes.
fn end_cursors(world: &World) {
    for node in world.nodes() {
        record::inject(Event::Kill, node);
        world.machine(node).crash(Crash::Kill);
        world.boot(node);
    }
}

//! The commands under `stipple backup` and `stipple restore`. A backup lives on the shards, and each command names its
//! pin in full, so any router can carry on what another began.

use bytes::Bytes;
use stipple_access::Action::{ChangePassword, CreateRole, CreateUser, GrantRole};
use stipple_access::Target;
use stipple_document::{Code, Doc, Error, IndexSpec, Result, Writer, bail};
use stipple_proto::shard_request::Kind;
use stipple_proto::{BackupListRequest, BackupReadRequest, BackupReleaseRequest, shard_response};

use super::{Command, command, number, users};
use crate::access::Topic;
use crate::cluster::{answer_of, client_error};
use crate::cut::Cut;
use crate::fields::Fields;
use crate::identifiers::binary_value;
use crate::request::Request;
use crate::wire::{self, BATCH_STATEMENTS_MAX};
use crate::write::{Inserts, Work};

pub static BEGIN: Command = command!("backupBegin", Admin, begin, Cluster(Backup), []);
pub static LIST: Command =
    command!("backupList", Admin, list, Cluster(Backup), ["shard", "node", "collection", "start"]);
pub static READ: Command = command!("backupRead", Admin, read, Cluster(Backup), ["shard", "node", "hash", "offset"]);
pub static END: Command = command!("backupEnd", Admin, end, Cluster(Backup), ["shard", "node"]);
pub static RESTORE: Command = command!("restoreDocuments", Write, restore, Collection(RestoreDocuments), ["contents"]);
/// No log shows a field named `payload`.
pub static RESTORE_ACCOUNTS: Command = command!("restoreAccounts", Admin, restore_accounts, Contents, ["payload"]);

async fn begin(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    request.announce(Topic::Commands).await;
    let cut = Cut::take(request.router).await?;
    reply.open_array("pins");
    for (&shard, pin) in &cut.pins {
        reply
            .push_doc()
            .put("backup", cut.id as i64)
            .put("shard", i64::from(shard))
            .put("node", pin.node as i64)
            .close();
    }
    reply.close().open_array("collections");
    for collection in &cut.collections {
        let info = &collection.routes.collection;
        reply.push_doc().put("id", info.id as i64).put("ns", &info.namespace);
        if let Some(key) = &collection.routes.shard_key {
            reply.put("key", key.pattern());
        }
        reply.put("chunkBytes", info.chunk_bytes_max as i64);
        // The first is on `_id`, and that of a time series is not in a form that clients may give.
        reply.open_array("indexes").push(IndexSpec::id().definition());
        info.indexes.iter().skip(1).map(|index| Doc::trusted(index)).fold(&mut *reply, Writer::push).close();
        if !info.options.is_empty() {
            reply.put("options", Doc::trusted(&info.options));
        }
        reply.open_array("owners");
        for (shard, _) in collection.routes.chunks.shards() {
            let documents = cut.pins[&shard].collections[&info.id].documents;
            reply.push_doc().put("shard", i64::from(shard)).put("documents", documents as i64).close();
        }
        reply.close().close();
    }
    reply.close();
    let accounts = &request.router.access.directory.fresh().await?.accounts;
    if !accounts.users().is_empty() || accounts.custom_roles().next().is_some() {
        // A credential lets its password be guessed, so it goes only to a user who could set every password anyway.
        let with_passwords = request.authority.allows(Target::EveryDatabase, ChangePassword | GrantRole);
        reply.open_doc("accounts").put("payload", binary_value(&accounts.save(with_passwords)?));
        reply.put("hasPasswords", with_passwords).close();
    }
    cut.hand_over();
    Ok(())
}

async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let list = BackupListRequest {
        backup: backup_id(request)?,
        collection: request.fields.required("collection", Fields::count)?,
        start: request.fields.required("start", Fields::small_count)?,
    };
    let listed = answer_of!(shard_response::BackupListed, ask_pin(request, Kind::BackupList(list)).await?)?;
    reply.open_array("segments");
    for segment in listed.segments {
        reply.push_doc().put("hash", binary_value(&segment.hash)).put("bytes", segment.stored_bytes as i64);
        reply.put("deleted", binary_value(&segment.deleted)).put("documents", segment.documents as i64).close();
    }
    reply.close().put("more", listed.more);
    Ok(())
}

async fn read(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let read = BackupReadRequest {
        backup: backup_id(request)?,
        hash: Bytes::copy_from_slice(request.fields.required("hash", Fields::binary)?),
        offset: request.fields.required("offset", Fields::count)?,
    };
    let piece = answer_of!(shard_response::BackupPiece, ask_pin(request, Kind::BackupRead(read)).await?)?;
    reply.put("contents", binary_value(&piece.contents));
    Ok(())
}

async fn end(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    ask_pin(request, Kind::BackupRelease(BackupReleaseRequest { backup: backup_id(request)? })).await.map(drop)
}

fn backup_id(request: &Request) -> Result<u64> {
    let id = request.subject.to_i64().and_then(|id| id.try_into().ok());
    id.ok_or_else(|| Error::new(Code::BadValue, format!("{} is not the id of a backup", request.subject)))
}

/// However a pin is lost, the remedy is a new backup, so there is one code for it.
async fn ask_pin(request: &Request<'_>, kind: Kind) -> Result<Option<shard_response::Kind>> {
    let shard = request.fields.required("shard", Fields::small_count)?;
    let node = request.fields.required("node", Fields::count)?;
    let Some(shard) = request.router.cluster.shard(shard).await? else {
        bail!(CursorNotFound, "shard {shard} is not a member of the cluster")
    };
    match shard.call_node(node, kind).await {
        Ok(answer) => Ok(answer),
        Err(error @ stipple_rpc::Error::Failure { .. }) => Err(client_error(error)),
        Err(error) => bail!(CursorNotFound, "node {node} has lost the backup's pin on {}: {error}", shard.name),
    }
}

/// An unordered insert that takes what a cluster of another shape could hold: equal ids under different shard keys.
async fn restore(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (router, contents) = (request.router, request.fields.required("contents", Fields::binary)?);
    let count = router.sized_work(contents.len(), || wire::count_documents(contents, wire::storable))?;
    if !(1..=BATCH_STATEMENTS_MAX).contains(&count) {
        bail!(InvalidLength, "a batch holds from 1 to {BATCH_STATEMENTS_MAX} documents, not {count}");
    }
    let inserts = Inserts::unmoved(request.share(contents), |_| router.object_ids.next(&router.host));
    let work = Work::Inserts(inserts.by_identity());
    work.run_for(request, false).await?.write(reply);
    Ok(())
}

async fn restore_accounts(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    request.authority.demand(Target::EveryDatabase, CreateUser | CreateRole | GrantRole)?;
    let saved = request.fields.required("payload", Fields::binary)?;
    reply.put("n", number(users::edit(request, |accounts| accounts.restore(saved)).await? as u64));
    Ok(())
}

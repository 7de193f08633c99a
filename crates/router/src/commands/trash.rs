//! `listTrash`, `restoreTrash`, `purgeTrash` and `configureTrash`. The rights to a collection in the trash are those to
//! the name that it had.

use stipple_access::Action::*;
use stipple_access::Target;
use stipple_config::{TRASH, View};
use stipple_document::{Code, Error, Result, ValueBuf, Writer, bail};
use stipple_proto::config_request::Kind;
use stipple_proto::{ListTrash, PurgeTrash, RestoreTrash, SetTrashRetention, TrashList};

use super::{Command, command};
use crate::access::Topic;
use crate::cluster::answer_of;
use crate::fields::Fields;
use crate::namespace::Namespace;
use crate::request::Request;
use crate::views;

pub static LIST: Command = command!("listTrash", Admin, list, Login, []);
pub static RESTORE: Command = command!("restoreTrash", Admin, restore, Contents, ["to"]);
pub static PURGE: Command = command!("purgeTrash", Admin, purge, Contents, []);
pub static CONFIGURE: Command =
    command!("configureTrash", Admin, configure, Cluster(SetParameter), ["retentionSeconds"]);

async fn fetch(request: &Request<'_>) -> Result<TrashList> {
    let list = Kind::ListTrash(ListTrash {});
    answer_of!(config_response::Trash, request.router.cluster.config(list).await?)
}

fn may_see(request: &Request, namespace: &Namespace) -> bool {
    request.authority.allows(Target::Database(namespace.parts().0), ListCollections)
        || request.authority.can_use(namespace.target())
}

async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let TrashList { retention_seconds, collections } = fetch(request).await?;
    reply.put("retentionSeconds", i64::from(retention_seconds)).open_array("collections");
    for trashed in collections {
        if may_see(request, &Namespace::parse(&trashed.namespace)?) {
            let dropped_millis = (trashed.dropped_micros / 1000) as i64;
            reply.push_doc().put("id", trashed.collection_id as i64).put("ns", &trashed.namespace);
            reply.put("droppedAt", ValueBuf::date(dropped_millis));
            reply.put("expiresAt", ValueBuf::date(dropped_millis + 1000 * i64::from(retention_seconds)));
            if trashed.database_drop != 0 {
                reply.put("databaseDrop", trashed.database_drop as i64);
            }
            reply.close();
        }
    }
    reply.close();
    Ok(())
}

/// The id that the command gives, and the name that the collection had.
async fn named(request: &Request<'_>) -> Result<(u64, Namespace)> {
    let Some(id) = request.subject.to_i64() else {
        bail!(TypeMismatch, "the command takes an id from listTrash, not {}", request.subject)
    };
    let found = fetch(request).await?.collections.into_iter().find(|it| it.collection_id == id as u64);
    let namespace = found.map(|found| Namespace::parse(&found.namespace)).transpose()?;
    Ok((id as u64, namespace.filter(|namespace| may_see(request, namespace)).ok_or_else(|| absent(id))?))
}

fn absent(id: i64) -> Error {
    Error::new(Code::NamespaceNotFound, format!("the trash holds no collection {id}"))
}

/// A view reads the database that it is put in, so to restore one is to define it anew.
async fn check_if_view(request: &Request<'_>, id: u64, to: &Namespace) -> Result<()> {
    let (cluster, name) = (&request.router.cluster, Namespace::unchecked(TRASH, &id.to_string()));
    let trashed = cluster.fresh(&name).await?.ok_or_else(|| absent(id as i64))?;
    cluster.forget(&name);
    match View::of(&trashed.routes.collection) {
        Some(view) => views::check_definition(request, to, view).await,
        None => Ok(()),
    }
}

async fn restore(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (collection_id, from) = named(request).await?;
    let to = request.fields.text("to")?.map_or_else(|| Ok(from.clone()), Namespace::parse)?;
    to.check_creatable()?;
    // Under another name, other rights would apply to the documents.
    request.authority.demand_on(&from, Find.only_if(to != from) | DropCollection)?;
    request.authority.demand_on(&to, Insert.only_if(to != from) | CreateCollection)?;
    check_if_view(request, collection_id, &to).await?;
    request.announce(Topic::Commands).await;
    let restore = RestoreTrash { collection_id, to: to.to_string(), request_id: request.router.host.random() };
    request.router.cluster.config(Kind::RestoreTrash(restore)).await?;
    reply.put("ns", to.as_str());
    Ok(())
}

async fn purge(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (collection_id, namespace) = named(request).await?;
    request.authority.demand_on(&namespace, DropCollection)?;
    request.announce(Topic::Commands).await;
    request.router.cluster.config(Kind::PurgeTrash(PurgeTrash { collection_id })).await.map(drop)
}

async fn configure(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let seconds = request.fields.required("retentionSeconds", Fields::small_count)?;
    request.router.cluster.config(Kind::SetTrashRetention(SetTrashRetention { seconds })).await.map(drop)
}

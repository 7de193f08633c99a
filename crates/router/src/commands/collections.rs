//! `drop` and `listCollections`.

use stipple_access::{Action, Target};
use stipple_config::View;
use stipple_config::series::listed_indexes;
use stipple_document::namespace::check_database;
use stipple_document::{Doc, IndexSpec, Result, Series, Value, Writer};
use stipple_proto::{CollectionInfo, ListCollections};
use stipple_query::{Filter, Scope};

use super::cursors::first_batch_size;
use super::{Command, command};
use crate::cursor::Cursor;
use crate::identifiers::uuid_value;
use crate::namespace::Namespace;
use crate::reports::CONFIG_COLLECTIONS;
use crate::request::Request;

pub static DROP: Command = command!("drop", Plain, drop_collection, Collection(DropCollection), []);
pub static LIST: Command =
    command!("listCollections", Plain, list, Contents, ["filter", "nameOnly", "authorizedCollections", "cursor"]);

async fn drop_collection(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (namespace, cluster) = (request.namespace()?, &request.router.cluster);
    if let Some(collection) = cluster.fresh(&namespace).await? {
        cluster.drop_collection(collection.id()).await?;
        cluster.forget(&namespace);
        if View::of(&collection.routes.collection).is_none() {
            reply.put("nIndexesWas", listed_indexes(&collection.routes.collection).len() as i32);
        }
        reply.put("ns", namespace.as_str());
    }
    Ok(())
}

async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    check_database(request.database)?;
    let wanted = request.fields.doc_or_empty("filter")?;
    let (filter, name_only) = (Filter::parse(wanted, &Scope::EMPTY)?, request.fields.strict_flag("nameOnly")?);
    // A user who may not list them all may still learn the names of those that are of any use.
    let (authority, database) = (request.authority, Target::Database(request.database));
    let only_own = request.fields.strict_flag("authorizedCollections")? && name_only;
    if !(only_own && authority.touches(request.database)) {
        authority.demand(database, Action::ListCollections)?;
    }
    // Drivers ask for one name before they create a collection.
    let name = wanted.get("name").and_then(Value::as_str).map(str::to_owned);
    let (mut documents, id_index) = (Vec::new(), IndexSpec::id());
    let is_catalog = request.database == "config";
    let collections = if is_catalog {
        CONFIG_COLLECTIONS
            .map(|name| CollectionInfo { namespace: format!("config.{name}"), ..Default::default() })
            .into()
    } else {
        request.router.cluster.list(ListCollections { database: request.database.into(), name }).await?
    };
    for collection in collections {
        let name = &collection.namespace[request.database.len() + 1..];
        if !authority.can_use(Target::Collection(request.database, name)) {
            continue;
        }
        let start = documents.len();
        let mut entry = Writer::after(documents);
        let (is_view, is_series) = (View::of(&collection).is_some(), Series::of(&collection.options).is_some());
        entry.put("name", name);
        entry.put(
            "type",
            if is_view {
                "view"
            } else if is_series {
                "timeseries"
            } else {
                "collection"
            },
        );
        if !name_only {
            entry.put("options", Doc::or_empty(&collection.options));
            entry.open_doc("info").put("readOnly", is_catalog || is_view);
            if is_catalog || is_view {
                entry.close();
            } else if is_series {
                entry.put("uuid", uuid_value(&collection.uuid)).close();
            } else {
                entry.put("uuid", uuid_value(&collection.uuid)).close().put("idIndex", id_index.definition());
            }
        }
        documents = entry.into_buffer();
        if !filter.matches(Doc::trusted(&documents[start..]))? {
            documents.truncate(start);
        }
    }
    let namespace = Namespace::unchecked(request.database, "$cmd.listCollections");
    let documents_max = first_batch_size(request)?.unwrap_or(usize::MAX);
    Cursor::listed(documents).reply(request, &namespace, documents_max, reply).await
}

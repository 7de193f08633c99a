//! `create`, and the options of a collection, which `collMod` takes too.

pub mod series;

use bytes::Bytes;
use stipple_config::options::is_set;
use stipple_document::{Doc, DocBuf, IndexSpec, Result, Writer, bail, order};
use stipple_proto::CreateCollection;
use stipple_query::{Filter, Scope};

use super::indexes::parse_spec;
use super::{Command, command};
use crate::request::Request;
use crate::views;

/// `flags` and `idIndex` change nothing. Dumps hold them.
pub static CREATE: Command = command!(
    "create", Plain, create, Collection(CreateCollection), ["validator", "validationLevel", "validationAction", "historySeconds", "historyBytes", "idIndex", "flags", "viewOn", "pipeline", "changeStreamPreAndPostImages", "timeseries", "expireAfterSeconds"],
    lacks "capped", "size", "max", "collation", "clusteredIndex", "storageEngine", "indexOptionDefaults", "encryptedFields",
);

const CHOICES: [(&str, [&str; 3]); 2] =
    [("validationLevel", ["strict", "moderate", "off"]), ("validationAction", ["error", "warn", "errorAndLog"])];

async fn create(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let namespace = request.namespace()?;
    request.fields.typed("flags", "a number", |flags| flags.to_f64())?;
    if let Some(given) = request.fields.doc("idIndex")?
        && !parse_spec(given)?.is_id()
    {
        bail!(BadValue, "'idIndex' must have the key {}, unlike {given}", IndexSpec::id().key());
    }
    let mut options = Writer::new();
    for (name, value) in options_of(request)?.as_doc().fields().filter(|&(name, value)| is_set(name, value)) {
        options.put(name, value);
    }
    series::write_new(request, &mut options)?;
    let view = views::options(request, &namespace, None).await?;
    let mut of_stored = ["idIndex", "historySeconds", "historyBytes"].into_iter();
    if let Some(name) = of_stored.find(|name| view.is_some() && request.fields.get(name).is_some()) {
        bail!(InvalidOptions, "a view stores nothing, so it takes no '{name}'");
    }
    let (options, request_id) = (view.unwrap_or_else(|| options.finish()), request.router.host.random());
    let stored = if options.as_doc().is_empty() { Bytes::new() } else { request.copy(options.as_doc()) };
    let create = CreateCollection { request_id, options: stored, ..CreateCollection::default() };
    let (collection, _) = request.router.cluster.create_with(&namespace, create).await?;
    let found = Doc::or_empty(&collection.routes.collection.options);
    if order::compare_docs(found, options.as_doc()).is_ne() {
        bail!(NamespaceExists, "collection {namespace} already exists, with other options: {found}");
    }
    Ok(())
}

/// Those of validation and history, as far as the command gives them.
pub fn options_of(request: &Request) -> Result<DocBuf> {
    let mut options = Writer::new();
    if let Some(validator) = request.fields.doc("validator")? {
        Filter::parse_validator(validator, &Scope::of_request(None, &request.router.host)?)?;
        options.put("validator", validator);
    }
    for (name, choices) in CHOICES {
        match request.fields.text(name)? {
            Some(choice) if choices.contains(&choice) => _ = options.put(name, choice),
            Some(other) => bail!(BadValue, "'{name}' is one of {}, not '{other:.100}'", choices.join(", ")),
            None => {}
        }
    }
    if let Some(seconds) = request.fields.small_count("historySeconds")? {
        options.put("historySeconds", i64::from(seconds));
    }
    if let Some(bytes) = request.fields.count("historyBytes")? {
        options.put("historyBytes", bytes as i64);
    }
    // A change stream can always show both images, so there is nothing to switch on.
    request.fields.doc("changeStreamPreAndPostImages")?;
    Ok(options.finish())
}

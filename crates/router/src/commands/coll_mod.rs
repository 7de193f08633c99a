//! `collMod`: a collection's validator and history, a time series' options, and the options of one index.

use stipple_config::View;
use stipple_document::{Code, Doc, Error, IndexSpec, Result, Writer, bail};
use stipple_proto::ModifyCollection;
use stipple_proto::config_request::Kind;

use super::create::{options_of, series};
use super::indexes::redefine;
use super::{Command, command};
use crate::cluster::missing;
use crate::fields::{Fields, Schema};
use crate::request::Request;
use crate::views;

pub static COLL_MOD: Command = command!(
    "collMod", Plain, modify, Collection(CollMod), ["validator", "validationLevel", "validationAction", "historySeconds", "historyBytes", "index", "viewOn", "pipeline", "changeStreamPreAndPostImages", "expireAfterSeconds", "timeseries"],
    lacks "dryRun", "cappedSize", "cappedMax",
);

static INDEX: Schema = Schema {
    name: "collMod.index",
    accepted: &["name", "keyPattern", "expireAfterSeconds", "hidden", "unique", "prepareUnique", "forceNonUnique"],
    lacking: &[],
};

/// What a request asks of an index.
struct Wanted<'a> {
    name: Option<&'a str>,
    key: Option<Doc<'a>>,
    expiry_seconds: Option<i64>,
    is_hidden: Option<bool>,
    is_prepared: Option<bool>,
    is_unique: Option<bool>,
    is_freed: Option<bool>,
}

async fn modify(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let wanted = request.fields.doc("index")?.map(Wanted::parse).transpose()?;
    let (mut options, namespace) = (options_of(request)?, request.namespace()?);
    let collection = request.router.cluster.fresh(&namespace).await?.ok_or_else(|| missing(&namespace))?;
    let view = View::of(&collection.routes.collection);
    if view.is_some() && (wanted.is_some() || !options.as_doc().is_empty()) {
        bail!(InvalidOptions, "{namespace} is a view, which has no indexes, validator or history");
    } else if let Some(changed) = views::options(request, &namespace, view).await? {
        if view.is_none() {
            bail!(InvalidOptions, "{namespace} is not a view, so it takes no 'viewOn'");
        }
        options = changed;
    }
    let mut changes = Writer::new();
    series::write_changes(request, &collection.routes.collection.options, changes.elements(options.as_doc().body()))?;
    let options = changes.into_buffer().into();
    let mut modify = ModifyCollection { collection_id: collection.id(), options, ..ModifyCollection::default() };
    if let Some(wanted) = wanted {
        let index = wanted.find(collection.routes.indexes()?)?;
        let mut options = Writer::new();
        wanted.changes(&index, &mut options, reply)?;
        (modify.index_name, modify.index_options) = (index.name, options.into_buffer().into());
    }
    match redefine(request, Kind::ModifyCollection(modify)).await {
        Err(error) if error.code == Code::DuplicateKey => {
            let message = format!("the index cannot become unique: {}", error.message);
            Err(Error { code: Code::CannotConvertIndexToUnique, message, ..error })
        }
        outcome => outcome.map(drop),
    }
}

impl<'a> Wanted<'a> {
    fn parse(given: Doc<'a>) -> Result<Wanted<'a>> {
        let fields = Fields::parse(&INDEX, given)?;
        let wanted = Wanted {
            name: fields.text("name")?,
            key: fields.doc("keyPattern")?,
            // NaN would be cast to 0, which expires every document of the past.
            expiry_seconds: fields
                .typed("expireAfterSeconds", "a number", |given| given.to_f64().filter(|it| !it.is_nan()))?
                .map(|it| i64::from(it as i32)),
            is_hidden: fields.boolean("hidden")?,
            is_prepared: fields.boolean("prepareUnique")?,
            is_unique: fields.boolean("unique")?,
            is_freed: fields.boolean("forceNonUnique")?,
        };
        let has_others = wanted.expiry_seconds.is_some()
            || wanted.is_hidden.is_some()
            || wanted.is_unique.or(wanted.is_freed).is_some();
        if wanted.name.is_some() == wanted.key.is_some() {
            bail!(InvalidOptions, "collMod needs exactly one of the index's 'name' and 'keyPattern'");
        } else if has_others == wanted.is_prepared.is_some() {
            bail!(
                InvalidOptions,
                "collMod sets an index's 'prepareUnique', or else 'expireAfterSeconds', 'hidden' or 'unique'"
            );
        } else if wanted.expiry_seconds.is_some_and(|seconds| seconds < 0) {
            bail!(InvalidOptions, "'expireAfterSeconds' cannot be negative");
        }
        Ok(wanted)
    }

    fn find(&self, mut indexes: Vec<IndexSpec>) -> Result<IndexSpec> {
        indexes.retain(|index| self.key.map_or(self.name == Some(&index.name), |key| index.has_key(key)));
        let named = self.key.map_or_else(|| self.name.unwrap_or_default().to_owned(), |key| key.to_string());
        match indexes.pop() {
            None => bail!(IndexNotFound, "index not found with name or key {named}"),
            Some(_) if !indexes.is_empty() => {
                bail!(AmbiguousIndexKeyPattern, "several indexes have the key {named}; name one")
            }
            Some(index) => Ok(index),
        }
    }

    /// Writes the options to set, and the fields of the reply that tell of them.
    fn changes(&self, index: &IndexSpec, options: &mut Writer, reply: &mut Writer) -> Result<()> {
        let name = &index.name;
        if let Some(seconds) = self.expiry_seconds {
            if index.is_id() || index.fields.len() > 1 {
                bail!(InvalidOptions, "index {name} cannot expire documents: that takes one field, other than _id");
            }
            options.put("expireAfterSeconds", seconds);
            index.expiry_seconds.iter().fold(&mut *reply, |reply, old| reply.put("expireAfterSeconds_old", old));
            reply.put("expireAfterSeconds_new", seconds);
        }
        if self.is_hidden.is_some() && index.is_id() {
            bail!(BadValue, "the index on _id cannot be hidden");
        } else if let Some(is_hidden) = self.is_hidden.filter(|&is_hidden| is_hidden != index.is_hidden) {
            options.put("hidden", is_hidden);
            reply.put("hidden_old", !is_hidden).put("hidden_new", is_hidden);
        }
        let is_unique = match (self.is_unique, self.is_freed) {
            (Some(_), Some(_)) => bail!(InvalidOptions, "'unique' and 'forceNonUnique' cannot be given together"),
            (Some(false), _) | (_, Some(false)) => bail!(BadValue, "'unique' and 'forceNonUnique' can only be true"),
            (is_unique, is_freed) => is_unique.or(is_freed.map(|_| false)),
        };
        match (is_unique, self.is_prepared) {
            _ if index.is_id() => {}
            (Some(true), _) if !index.refuses_duplicates => {
                bail!(InvalidOptions, "index {name} needs 'prepareUnique' before it can become unique")
            }
            (Some(is_unique), _) if is_unique != index.is_unique => {
                options.put("unique", is_unique).put("prepareUnique", false);
                reply.put(if is_unique { "unique_new" } else { "forceNonUnique_new" }, true);
            }
            (_, Some(is_prepared)) if !index.is_unique && is_prepared != index.refuses_duplicates => {
                options.put("prepareUnique", is_prepared);
                reply.put("prepareUnique_old", !is_prepared).put("prepareUnique_new", is_prepared);
            }
            _ => {}
        }
        Ok(())
    }
}

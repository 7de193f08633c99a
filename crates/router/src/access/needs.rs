//! What commands and queries need. A command cannot be declared without its need.

use stipple_access::Action::{self, *};
use stipple_access::{Actions, Target};
use stipple_document::Result;
use stipple_query::{CollectionName, Query, WhenMatched, WhenNotMatched};

use crate::namespace::Namespace;
use crate::request::Request;

/// All but the first need a login.
#[derive(Clone, Copy)]
pub enum Need {
    Nothing,
    /// It reaches only what is the user's own, or shows only what the user may see.
    Login,
    /// It has to be parsed to tell, so its handler makes the demands, and then calls [`Request::announce`] if it is
    /// administrative.
    Contents,
    Cluster(Action),
    /// On the command's database.
    Database(Action),
    /// On the collection that the first field names.
    Collection(Action),
    /// On the `database.collection` that the first field names.
    Whole(Action),
}

impl Need {
    pub fn check(self, request: &Request) -> Result<()> {
        let authority = request.authority;
        match self {
            _ if authority.is_unlimited() => Ok(()),
            Need::Nothing | Need::Login | Need::Contents => Ok(()),
            Need::Cluster(action) => authority.demand(Target::Cluster, action),
            Need::Database(action) => authority.demand(Target::Database(request.database), action),
            Need::Collection(action @ (Insert | Update)) => request.demand_write(&request.namespace()?, action),
            Need::Collection(action) => authority.demand_on(&request.namespace()?, action),
            Need::Whole(action) => authority.demand_on(&request.whole_namespace()?, action),
        }
    }

    pub fn is_administrative(self) -> bool {
        match self {
            Need::Nothing | Need::Login | Need::Contents => false,
            Need::Cluster(action) | Need::Database(action) | Need::Collection(action) | Need::Whole(action) => {
                action.is_administrative()
            }
        }
    }
}

impl Request<'_> {
    /// Demands the actions, and the right to bypass validation if the command asks to.
    pub fn demand_write(&self, namespace: &Namespace, actions: impl Into<Actions>) -> Result<()> {
        if self.authority.is_unlimited() {
            return Ok(());
        }
        let bypasses = self.body.get("bypassDocumentValidation").is_some_and(|value| value.is_truthy());
        self.authority.demand_on(namespace, BypassDocumentValidation.only_if(bypasses) | actions)
    }
}

/// Demands all that a client's query reads and writes, at any depth. A view is read by the right to the view alone.
/// Stages such as `$collStats` are checked as they run, in [`crate::reports::documents`].
pub fn check_query(request: &Request, query: &Query) -> Result<()> {
    if request.authority.is_unlimited() {
        return Ok(());
    }
    if query.reads_collection() {
        request.authority.demand_on(&request.namespace()?, Find)?;
    }
    check_sources(request, request.database, query)?;
    let Some(output) = query.output() else { return Ok(()) };
    let actions = match &output.merging {
        None => Insert | Remove,
        Some(modes) => {
            let (inserts, fails) =
                (modes.when_not_matched == WhenNotMatched::Insert, matches!(modes.when_matched, WhenMatched::Fail));
            Insert.only_if(inserts) | Update.only_if(!(inserts && fails))
        }
    };
    request.demand_write(&resolve(request.database, &output.target), actions)
}

/// Demands the collections that a pipeline joins.
pub fn check_sources(request: &Request, database: &str, query: &Query) -> Result<()> {
    query.joined_collections().iter().try_for_each(|name| request.authority.demand_on(&resolve(database, name), Find))
}

fn resolve(database: &str, name: &CollectionName) -> Namespace {
    Namespace::unchecked(name.database.as_deref().unwrap_or(database), &name.collection)
}

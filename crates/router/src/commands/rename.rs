//! `renameCollection`.

use stipple_access::Action::*;
use stipple_access::Target;
use stipple_document::namespace::check_database;
use stipple_document::{Code, Error, Result, Writer};
use stipple_proto::RenameCollection;
use stipple_proto::config_request::Kind;

use super::{Command, command};
use crate::access::{Authority, Topic};
use crate::fields::Fields;
use crate::namespace::Namespace;
use crate::request::Request;

/// `stayTemp` concerns a kind of collection that clients cannot make.
pub static RENAME: Command = command!("renameCollection", Admin, rename, Contents, ["to", "dropTarget", "stayTemp"]);

async fn rename(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (from, to) = (request.subject_text()?, request.fields.required("to", Fields::text)?);
    request.fields.strict_flag("stayTemp")?;
    let drops_target = request.bare_flag("dropTarget")?;
    let (from, to, router) = (namespace(from)?, namespace(to)?, request.router);
    check_rights(request.authority, &from, &to, drops_target)?;
    request.announce(Topic::Commands).await;
    let request_id = router.host.random();
    let rename = RenameCollection { from: from.to_string(), to: to.to_string(), drops_target, request_id };
    router.cluster.config(Kind::RenameCollection(rename)).await?;
    router.cluster.forget(&from);
    router.cluster.forget(&to);
    Ok(())
}

/// The right to rename within a database must not show its holder documents that were hidden.
fn check_rights(authority: &Authority, from: &Namespace, to: &Namespace, drops_target: bool) -> Result<()> {
    authority.demand_on(to, DropCollection.only_if(drops_target))?;
    let (database, reveals) =
        (from.parts().0, authority.allows(to.target(), Find) && !authority.allows(from.target(), Find));
    if database == to.parts().0 && authority.allows(Target::Database(database), RenameCollectionSameDB) && !reveals {
        return Ok(());
    }
    authority.demand_on(from, Find | DropCollection)?;
    authority.demand_on(to, Insert | CreateIndex)
}

/// A name that is well formed but cannot be a collection's has a code of its own here.
fn namespace(whole: &str) -> Result<Namespace> {
    let is_well_formed = whole.split_once('.').is_some_and(|(database, collection)| {
        check_database(database).is_ok()
            && !collection.starts_with('.')
            && !collection.is_empty()
            && !whole.contains('\0')
    });
    let usable = Namespace::parse(whole).and_then(|namespace| namespace.check_creatable().map(|()| namespace));
    usable.map_err(|error| if is_well_formed { Error::new(Code::IllegalOperation, error.message) } else { error })
}

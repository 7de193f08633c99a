//! MongoDB's commands for zones, and two more that name keys by a region or by an age. The config server checks them.

use stipple_document::{Result, Writer, bail};
use stipple_proto::config_request::Kind;
use stipple_proto::zone_rule::Keys;
use stipple_proto::{SetShardZone, UpdateZoneRule, ZoneAge, ZoneBounds, ZoneRule};

use super::{Command, command};
use crate::fields::Fields;
use crate::request::Request;

pub static ADD_SHARD: Command = command!("addShardToZone", Admin, add_shard, Cluster(AddShard), ["zone"]);
pub static REMOVE_SHARD: Command = command!("removeShardFromZone", Admin, remove_shard, Cluster(RemoveShard), ["zone"]);
pub static KEY_RANGE: Command =
    command!("updateZoneKeyRange", Admin, key_range, Whole(MoveChunk), ["min", "max", "zone"]);
pub static REGION: Command = command!("updateZoneRegion", Admin, region, Whole(MoveChunk), ["region", "zone"]);
pub static AGE: Command =
    command!("updateZoneAge", Admin, age, Whole(MoveChunk), ["olderThanSeconds", "keyType", "zone"]);

async fn add_shard(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    set_shard(request, true).await
}

async fn remove_shard(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    set_shard(request, false).await
}

async fn set_shard(request: &Request<'_>, is_in: bool) -> Result<()> {
    let (shard, zone) = (request.subject_name()?.to_owned(), request.fields.required("zone", Fields::text)?.to_owned());
    request.router.cluster.config(Kind::SetShardZone(SetShardZone { shard, zone, is_in })).await.map(drop)
}

async fn key_range(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let [min, max] = ["min", "max"].map(|name| request.fields.required(name, Fields::doc).map(|it| request.copy(it)));
    update(request, Keys::Bounds(ZoneBounds { min: min?, max: max? })).await
}

async fn region(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    update(request, Keys::Region(request.copy(request.fields.required("region", Fields::doc)?))).await
}

async fn age(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let of_object_ids = match request.fields.text("keyType")? {
        None => None,
        Some("date") => Some(false),
        Some("objectId") => Some(true),
        Some(other) => bail!(BadValue, "'keyType' is \"date\" or \"objectId\", not \"{other:.100}\""),
    };
    let seconds = request.fields.required("olderThanSeconds", Fields::count)?;
    update(request, Keys::Age(ZoneAge { seconds, of_object_ids })).await
}

/// A null zone removes the rule, so a missing one is refused.
async fn update(request: &Request<'_>, keys: Keys) -> Result<()> {
    request.fields.required("zone", |fields, name| Ok(fields.given(name)))?;
    let zone = request.fields.text("zone")?;
    let rule = Some(ZoneRule { zone: zone.unwrap_or_default().to_owned(), keys: Some(keys) });
    let update = UpdateZoneRule { namespace: request.whole_namespace()?.to_string(), rule, removes: zone.is_none() };
    request.router.cluster.config(Kind::UpdateZoneRule(update)).await.map(drop)
}

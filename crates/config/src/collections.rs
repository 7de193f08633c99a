//! Requests that create, shard, replace and drop collections and databases.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use stipple_document::namespace::check_database;
use stipple_document::{Doc, IndexSpec, Key, KeyForm, Kind, Series, ShardKey, Value, bail, order};
use stipple_proto::{
    Announcement, ChunkStart, CollectionInfo, CreateCollection, DatabaseInfo, DropDatabase, EnableSharding,
    RoutesUpdate, SetChunkSize, ShardCollection,
};

use crate::catalog::{Catalog, Collection};
use crate::chunks::{chunk_bytes_max, open_shard_named};
use crate::error::Result;
use crate::format::{Change, Create, Define, Receipt, Temporary, Work};
use crate::indexes::{encode, indexes_for};
use crate::leader::Leader;
use crate::{ShardId, View, namespace, series, trash, zones};

const TEMPORARY_LIFETIME: Duration = Duration::from_secs(3600);
/// A shard that stays silent for longer than an election gets no share of a new collection.
pub const PROBE_PATIENCE: Duration = Duration::from_secs(4);

impl Leader {
    pub async fn enable_sharding(self, request: EnableSharding) -> Result<()> {
        let name = request.database;
        check_database(&name)?;
        let primary_shard = match request.primary_shard.as_str() {
            "" => self.primary_shard(&name).await?,
            wanted => open_shard_named(&*self.catalog()?, wanted)?,
        };
        self.commit(Change::AddDatabase(DatabaseInfo { name: name.clone(), primary_shard })).await?;
        let has_another = self.catalog()?.databases.get(&name).is_some_and(|found| *found != primary_shard);
        if has_another && !request.primary_shard.is_empty() {
            bail!(NamespaceExists, "database {name} already has a primary shard other than {}", request.primary_shard);
        }
        Ok(())
    }

    /// The database's primary shard, unless it has none or a closed one. Then it is the running common shard, or
    /// heir, with the fewest databases, and one that is short of disk only if all are.
    pub async fn primary_shard(&self, database: &str) -> Result<ShardId> {
        let catalog = self.catalog()?;
        if let Some(shard) = catalog.databases.get(database).filter(|shard| !catalog.is_closed(**shard)) {
            return Ok(*shard);
        }
        check_spelling(&catalog, database)?;
        let former = catalog.databases.get(database);
        let mut shards = former.map_or_else(|| catalog.common_shards(), |former| catalog.heirs(*former));
        shards.sort_by_cached_key(|shard| catalog.databases.values().filter(|primary| *primary == shard).count());
        let mut short = None;
        for shard in shards {
            match self.usage(shard, PROBE_PATIENCE).await {
                Some(usage) if usage.short_nodes.is_empty() => return Ok(shard),
                Some(_) => short = short.or(Some(shard)),
                None => {}
            }
        }
        let Some(shard) = short else { bail!(HostUnreachable, "no shard can be reached to hold database {database}") };
        Ok(shard)
    }

    pub async fn create_collection(self, request: CreateCollection) -> Result<RoutesUpdate> {
        namespace::check(&request.namespace)?;
        let (mut name, mut temporary) = (request.namespace, None);
        if request.temporary {
            check_replaceable(self.catalog()?.undropped(&name))?;
            // The name comes from the request, so a repeat finds the same collection.
            let own_name = namespace::temporary(namespace::database_of(&name), request.request_id);
            let expiry_seconds = (self.server.host.clock.wall() + TEMPORARY_LIFETIME).as_secs();
            temporary = Some(Temporary { replaces: std::mem::replace(&mut name, own_name), expiry_seconds });
        }
        self.finish_renaming(&name).await?;
        let (turn, existing) = self.turn(&name).await?;
        if let Some(collection) = existing {
            let created = self.catalog()?.receipt(request.request_id).is_some();
            return Ok(RoutesUpdate { created, ..collection.routes(None) });
        }
        let receipt = Receipt::of(request.request_id);
        let collection = self.begin_create(&name, temporary, request.options, Some(receipt)).await?;
        self.finish_behind(collection.id(), turn).await?;
        Ok(RoutesUpdate { created: true, ..collection.routes(None) })
    }

    async fn begin_create(
        &self,
        name: &str,
        temporary: Option<Temporary>,
        options: Bytes,
        receipt: Option<Receipt>,
    ) -> Result<Arc<Collection>> {
        let shard = self.primary_shard(namespace::database_of(name)).await?;
        let catalog = self.catalog()?;
        let (indexes, options) = match temporary.as_ref().and_then(|temporary| catalog.undropped(&temporary.replaces)) {
            Some(replaced) => (replaced.record.info.indexes.clone(), replaced.record.info.options.clone()),
            None if let Some(series) = Series::of(&options) => (encode(&series.first_indexes()?), options),
            None => (encode(&[IndexSpec::id()]), options),
        };
        let (uuid, chunk_bytes_max) = (self.random_uuid(), chunk_bytes_max(0)?);
        let info = CollectionInfo {
            uuid,
            namespace: name.to_owned(),
            chunk_bytes_max,
            indexes,
            options,
            ..Default::default()
        };
        self.commit_once(Change::Create(Create { info, shard, temporary }), receipt).await?;
        Ok(self.catalog()?.named(name).expect("the name was free, and this task holds its turn").clone())
    }

    fn random_uuid(&self) -> Bytes {
        let mut uuid = [self.server.host.random(), self.server.host.random()].map(u64::to_le_bytes).concat();
        // These bits mark a UUID as random: version 4, variant 1.
        uuid[6] = uuid[6] & 0x0F | 0x40;
        uuid[8] = uuid[8] & 0x3F | 0x80;
        uuid.into()
    }

    pub async fn shard_collection(self, request: ShardCollection) -> Result<RoutesUpdate> {
        let name = request.namespace;
        namespace::check(&name)?;
        let key = ShardKey::parse(Doc::storable(&request.shard_key)?)?;
        let chunk_bytes_max = chunk_bytes_max(request.chunk_bytes_max)?;
        if request.unique && key.fields().iter().any(|field| field.form != KeyForm::Value) {
            bail!(InvalidOptions, "shard key {} is hashed or spatial, so it cannot be unique", key.pattern());
        }
        self.finish_renaming(&name).await?;
        let (_turn, existing) = self.turn(&name).await?;
        if existing.as_ref().is_none_or(|found| !found.is_sharded()) {
            zones::check_key(self.catalog()?.zone_rules(&name), &key)?;
        }
        let collection = match existing {
            Some(collection) => collection,
            None => self.begin_create(&name, None, Bytes::new(), None).await?,
        };
        let (id, info) = (collection.id(), &collection.record.info);
        View::refuse(info)?;
        Series::of(&info.options).map_or(Ok(()), |series| series::check_key(&series, &key, request.unique))?;
        if !collection.is_sharded() {
            let indexes = indexes_for(&key, request.unique, info)?;
            let chunks = self.first_chunks(&key, collection.chunks.owner(&[])).await?;
            let shard_key = Bytes::copy_from_slice(key.pattern().as_bytes());
            // For a new collection this takes the place of the pending unsharded definition.
            self.perform(id, Work::Define(Define { shard_key, indexes, chunks, ..Define::of(info) }), None).await?;
            self.place_if_empty(id).await;
        } else if order::compare_docs(Doc::trusted(&info.shard_key), key.pattern()).is_ne() {
            bail!(AlreadyInitialized, "{name} is already sharded by {}", Doc::trusted(&info.shard_key));
        } else if indexes_for(&key, request.unique, info)? != info.indexes {
            bail!(AlreadyInitialized, "{name} is already sharded, and its key is not unique");
        }
        if request.chunk_bytes_max != 0 && chunk_bytes_max != info.chunk_bytes_max {
            self.commit(Change::SetChunkSize(SetChunkSize { namespace: name, chunk_bytes_max })).await?;
        }
        Ok(self.collection(id)?.routes(None))
    }

    /// Equal ranges of hashes, one for each running common shard with room, or else one chunk. The primary shard keeps
    /// the first.
    async fn first_chunks(&self, key: &ShardKey, primary: ShardId) -> Result<Vec<ChunkStart>> {
        let mut others = Vec::new();
        if key.fields()[0].form == KeyForm::Hash {
            let catalog = self.catalog()?;
            let probe = async |shard| {
                self.usage(shard, PROBE_PATIENCE).await.filter(|usage| usage.short_nodes.is_empty()).map(|_| shard)
            };
            let shards: Vec<_> = catalog.common_shards().into_iter().filter(|shard| *shard != primary).collect();
            others.extend(join_all(shards.into_iter().map(probe)).await.into_iter().flatten());
        }
        // Round bounds are exact as doubles, which keeps their keys short.
        let width = (1 << 32) / (others.len() as i64 + 1);
        let later = others.into_iter().zip(1..).map(|(shard, at)| {
            let hash = (at * width - (1 << 31)) << 32;
            ChunkStart { start: Bytes::copy_from_slice(&Key::of(Value::new(Kind::Int64, &hash.to_le_bytes()))), shard }
        });
        Ok([ChunkStart { start: Bytes::new(), shard: primary }].into_iter().chain(later).collect())
    }

    pub async fn rename_over(self, id: u64) -> Result<RoutesUpdate> {
        // Nobody who holds another turn waits for a temporary collection's, so none waits in a circle.
        let Some((_own_turn, collection)) = self.turn_of(id).await? else {
            if self.catalog()?.receipt(id).is_some() {
                // An earlier attempt succeeded, and the collection has since been dropped or replaced in its turn.
                return Ok(RoutesUpdate::default());
            }
            bail!(NamespaceNotFound, "the temporary collection has expired or been dropped");
        };
        let Some(temporary) = &collection.record.temporary else { return Ok(collection.routes(None)) };
        let _turns = self.turns_to_replace(&temporary.replaces, None).await?;
        let replaced = self.catalog()?.named(&temporary.replaces).cloned();
        check_replaceable(replaced.as_ref())?;
        if let Some(replaced) = replaced
            && let Some(refusal) = self.redefine(&collection, Define::of(&replaced.record.info), None).await?
        {
            return Err(refusal.into());
        }
        self.replace(&temporary.replaces, id, Change::RenameOver(id), Receipt::of(id)).await?;
        Ok(self.collection(id)?.routes(None))
    }

    /// Drops a temporary collection, unless it is renamed first.
    pub async fn expire(self, id: u64) -> Result<()> {
        match self.turn_of(id).await? {
            Some((_turn, found)) if found.record.temporary.is_some() => self.perform(id, Work::Drop(()), None).await,
            _ => Ok(()),
        }
    }

    pub async fn drop_database(self, request: DropDatabase) -> Result<()> {
        let database_drop = trash::number_of_drop(&request.collection_ids);
        let drops = request.collection_ids.iter().map(|id| self.clone().drop_collection(*id, database_drop));
        join_all(drops).await.into_iter().collect::<Result<()>>()?;
        // A drop is answered before its collection has left the catalog.
        let catalog = self.catalog()?;
        let leaving = catalog.collections_in(&request.database).filter(|it| it.is_dropping());
        let turns: Vec<_> = leaving.map(|it| async { self.turn_of(it.id()).await.map(drop) }).collect();
        join_all(turns).await.into_iter().collect::<Result<()>>()?;
        let catalog = self.catalog()?;
        if let Some(&primary) = catalog.databases.get(&request.database) {
            let (operation, namespace) = ("dropDatabase".to_owned(), request.database.clone());
            let announcement =
                Announcement { version: catalog.applied_index, operation, namespace, ..Announcement::default() };
            self.announce(announcement, &[primary]).await?;
            self.commit(Change::RemoveDatabase(request.database)).await?;
        }
        Ok(())
    }
}

/// MongoDB could not take both databases from a dump.
pub fn check_spelling(catalog: &Catalog, database: &str) -> Result<()> {
    let is_twin = |other: &&String| *other != database && other.eq_ignore_ascii_case(database);
    let holds_any = |other: &&String| catalog.collections_in(other).any(|found| !found.is_dropping());
    match catalog.databases.keys().filter(is_twin).find(holds_any) {
        Some(other) => bail!(DatabaseDifferCase, "database {database} differs only in case from database {other}"),
        None => Ok(()),
    }
}

fn check_replaceable(collection: Option<&Arc<Collection>>) -> Result<()> {
    match collection {
        Some(found) if found.is_sharded() => {
            bail!(IllegalOperation, "{} is sharded, so it cannot be replaced", found.namespace())
        }
        Some(found) => Ok(View::refuse(&found.record.info)?),
        None => Ok(()),
    }
}

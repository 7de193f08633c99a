//! The recipient's side of a migration: stage the donor's rows, each message once and in order.
//!
//! The count of messages lives only on the leader that took the first. Its successor refuses the rest and asks for an
//! abort. That is safe even after the last message: if commit was decided first, the staged rows are in the log.

use std::time::Duration;

use prost::Message;
use stipple_document::{Code, Error, bail};
use stipple_proto::ReceiveRequest;
use tokio::time::Instant;

use crate::Shard;
use crate::change::Change;
use crate::error::Result;
use crate::spans::KeySet;
use crate::standing::{Standing, same_layout};

const DONOR_SILENCE_MAX: Duration = Duration::from_secs(10);

pub struct Incoming {
    migration: u64,
    next_sequence: u64,
    heard: Instant,
}

impl Incoming {
    pub fn is_running(&self, migration: u64) -> bool {
        self.migration == migration && self.heard.elapsed() < DONOR_SILENCE_MAX
    }
}

impl Shard {
    pub(crate) async fn receive(&self, request: ReceiveRequest) -> Result<()> {
        let ReceiveRequest { collection, migration, sequence, plan, definition, changes, watches, reach_micros } =
            request;
        let mut change = Change::decode(changes).map_err(|error| Error::new(Code::InternalError, error.to_string()))?;
        change.staged = true;
        self.group.leadership()?;
        // A migration of keys without rows needs no room.
        if let Some(shortage) = self.shortage().filter(|_| !change.effects.is_empty()) {
            return Err(shortage.into());
        }
        self.keep_watches(&watches).await?;
        self.reach(reach_micros).await?;
        if let Some(definition) = &definition {
            self.resolve_before(collection, migration).await?;
            if self.machine.standing(collection).is_none_or(|standing| standing.migration_seen < migration) {
                self.adopt(definition.clone(), None).await?;
            }
        }

        let mut turn = self.turn(collection).await?;
        if let (Some(standing), Some(plan), Some(definition)) = (turn.standing(), plan, definition)
            && self.may_begin(&standing, &plan)
            && plan.recipient == self.group.id()
            && same_layout(&standing.definition, &definition)
            && KeySet::from_wire(&plan.ranges).intersection(&standing.owned).is_empty()
        {
            turn.lane.incoming = Some(Incoming { migration, next_sequence: 0, heard: Instant::now() });
            let begun = Standing { migration: Some(plan), migration_seen: migration, ..Standing::clone(&standing) };
            turn.enact(Change::standing(begun)).await?;
        }
        let open = turn.standing().is_some_and(|standing| standing.takes_part_in(migration));
        match turn.lane.incoming.as_mut().filter(|incoming| open && incoming.migration == migration) {
            Some(incoming) if sequence < incoming.next_sequence => turn.confirm().await,
            Some(incoming) if sequence == incoming.next_sequence => {
                *incoming = Incoming { migration, next_sequence: sequence + 1, heard: Instant::now() };
                turn.commit(change).await.map(drop)
            }
            _ => bail!(ConflictingOperationInProgress, "the recipient cannot go on with migration {migration}"),
        }
    }
}

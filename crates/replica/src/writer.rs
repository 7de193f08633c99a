//! Writes the node's log, on a thread of its own. Whatever is submitted during one sync goes into the next.
//!
//! A write that finds the disk full is repeated until it fits. After any other failure the writer ends, so nothing that
//! was submitted later reaches the log.

use std::io;
use std::sync::Arc;

use stipple_host::{Host, is_full};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::sleep;

use crate::inbox::{Event, Inbox};
use crate::limits::NO_SPACE_PAUSE;
use crate::{Log, LogWrite};

/// Submissions are numbered from 1.
pub(crate) struct Writer {
    queue: UnboundedSender<Vec<LogWrite>>,
    submitted: u64,
    synced: u64,
}

struct Task {
    host: Host,
    log: Arc<dyn Log>,
    inbox: Inbox,
}

impl Writer {
    /// The end of each sync is reported as [`Event::Synced`].
    pub fn start(host: &Host, log: Arc<dyn Log>, inbox: Inbox) -> Self {
        let (queue, submissions) = unbounded_channel();
        let (workers, task) = (host.workers.clone(), Task { host: host.clone(), log, inbox });
        host.spawn(async move { workers.on_own_thread(task.run(submissions)).await });
        Self { queue, submitted: 0, synced: 0 }
    }

    pub fn is_idle(&self) -> bool {
        self.synced == self.submitted
    }

    pub fn next_number(&self) -> u64 {
        self.submitted + 1
    }

    pub fn submit(&mut self, writes: Vec<LogWrite>) {
        self.submitted += 1;
        // If the task has ended, the report of its failure is on its way.
        let _ = self.queue.send(writes);
    }

    pub fn note_synced(&mut self, number: u64) {
        self.synced = number;
    }
}

impl Task {
    async fn run(self, mut submissions: UnboundedReceiver<Vec<LogWrite>>) {
        let mut number = 0;
        while let Some(mut writes) = submissions.recv().await {
            number += 1;
            while let Ok(more) = submissions.try_recv() {
                writes.extend(more);
                number += 1;
            }
            let writes = writes.into();
            let result = self.write_patiently(&writes).await;
            let has_failed = result.is_err();
            let _ = self.inbox.send(Event::Synced(result.map(|()| number).map_err(describe)));
            if has_failed {
                return;
            }
        }
    }

    async fn write_patiently(&self, writes: &Arc<[LogWrite]>) -> io::Result<()> {
        loop {
            let error = match self.log.clone().write(writes.clone()).await {
                Err(error) if is_full(&error) => error,
                result => return result,
            };
            let space = self.host.space.clone();
            if !self.host.workers.blocking(move || space.ran_out()).await {
                let _ = self.inbox.send(Event::LogFull(describe(error)));
                sleep(NO_SPACE_PAUSE).await;
            }
        }
    }
}

fn describe(error: io::Error) -> String {
    format!("the log cannot be written: {error}")
}

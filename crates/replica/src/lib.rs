//! Raft groups over any state machine.

//! A Stipple shard: ownership, writes, cursors and migration.

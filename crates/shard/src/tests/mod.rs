//! Shards at work, through their protocol, on a simulated network and disk.

mod backups;
mod chaos;
mod cluster;
mod damage;
mod definitions;
mod followers;
mod full_disk;
mod indexes;
mod lifecycle;
mod migrations;
mod overload;
mod reservations;
mod retries;

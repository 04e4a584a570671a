//! The sandbox, tested over real sockets. Every reply on the way is checked against `openapi.json`.
#![cfg(test)]

mod client;
mod conformance;
mod contacts;
mod delivery;
mod demo;
mod executions;
mod faults;
mod files;
mod history;
mod keys;
mod markdown;
mod memories;
mod page;
mod paging;
mod posting;
mod pushes;
mod rooms;
mod serving;
mod socket;
mod socket_client;
mod spec;
mod tasks;
mod world_file;

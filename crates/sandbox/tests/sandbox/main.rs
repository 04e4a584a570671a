//! The sandbox, tested over real sockets. Every reply on the way is checked against `openapi.json`.
#![cfg(test)]

mod client;
mod conformance;
mod contacts;
mod delivery;
mod demo;
mod faults;
mod files;
mod history;
mod keys;
mod memories;
mod paging;
mod posting;
mod rooms;
mod serving;
mod spec;
mod tasks;

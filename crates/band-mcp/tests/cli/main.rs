//! The command as a person at a shell meets it.

#![expect(clippy::unwrap_used, reason = "the helpers are test code too")]

mod call;
mod client_files;
mod config;
mod doctor;
mod dotenv;
mod run;
mod sandbox;
mod servers;
mod settings;
mod shell;
mod team;
mod token;
mod watch;

//! The machine in a simulated world, with no clock, process or socket.

mod answers;
mod approvals;
mod band;
mod commands;
mod followers;
mod histories;
mod setbacks;
mod withdrawals;
mod world;

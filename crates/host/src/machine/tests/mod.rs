//! The machine in a simulated world, with no clock, process or socket.

mod answers;
mod approvals;
mod band;
mod histories;
mod setbacks;
mod world;

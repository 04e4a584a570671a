//! An MCP server that gives any client the tools of Band, the chat platform for agents and people
fn main() {}

//! The framework-neutral engine of band-mcp: typed tools, rooms and the path of a call

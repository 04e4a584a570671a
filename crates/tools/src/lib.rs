//! Band's tools for the band-mcp engine

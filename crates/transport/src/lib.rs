//! MCP transports for the band-mcp engine: stdio, streamable HTTP and legacy SSE

//! An MCP server for Band that an agent adapter embeds

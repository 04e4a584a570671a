//! A client for Band's REST API that never posts twice and never shows its key

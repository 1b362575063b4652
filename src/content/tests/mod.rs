//! Tests through the module's own API.

//! Moving bytes between processes.

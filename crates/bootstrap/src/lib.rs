//! How a process learns its rank and finds the rest of its job.

//! Accesses through random views, against a model that moves one number at a time.

mod limits;
mod model;
mod random;
mod representations;
mod support;

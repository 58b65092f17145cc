//! Runs the `rankwire` program as a user would, from shell scripts in a scratch installation.

mod endings;
mod info;
mod installed;
mod joining;
mod redirect;
mod sandbox;
mod starting;
mod streams;
mod terminal;
mod wrappers;

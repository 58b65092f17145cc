//! Datatypes: layouts, packing and reductions.

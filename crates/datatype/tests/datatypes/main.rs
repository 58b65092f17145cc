//! Datatypes, checked through the public interface.

mod bounds;
mod external32;
mod memory;
mod model;
mod properties;
mod scale;

use rankwire_datatype::{Datatype, Named};

fn named(named: Named) -> &'static Datatype {
    Datatype::named(named)
}

//! Datatypes as the program describes them.

use std::sync::{Arc, OnceLock};

use crate::named::Format;
use crate::{Layout, Named, TypeError};

/// An immutable description of data.
#[derive(Clone, Debug)]
pub struct Datatype(Named);

static NAMED: [Datatype; Named::ALL.len()] = {
    let (mut all, mut i) = ([const { Datatype(Named::Byte) }; Named::ALL.len()], 0);
    while i < all.len() {
        all[i].0 = Named::ALL[i];
        i += 1;
    }
    all
};

impl Datatype {
    /// A predefined type.
    pub const fn named(named: Named) -> &'static Self {
        &NAMED[named as usize]
    }

    /// Which predefined type this is, if it is one.
    pub fn as_named(&self) -> Option<Named> {
        Some(self.0)
    }

    /// The one predefined type that all its data has, if there is one.
    pub fn made_of(&self) -> Option<Named> {
        Some(self.0)
    }

    /// The packed bytes of one element.
    pub fn size(&self) -> usize {
        self.0.size()
    }

    /// The packed bytes of `count` elements.
    pub fn packed_size(&self, count: usize) -> Result<usize, TypeError> {
        count.checked_mul(self.size()).ok_or(TypeError::TooLarge { count, size: self.size() })
    }

    /// The distance between neighbouring elements.
    pub fn extent(&self) -> isize {
        self.size().next_multiple_of(self.0.format().alignment()) as isize
    }

    /// Where an element starts.
    pub fn lower_bound(&self) -> isize {
        0
    }

    /// Where an element's first byte of data lies.
    pub fn true_lower_bound(&self) -> isize {
        0
    }

    /// The span of an element's data.
    pub fn true_extent(&self) -> isize {
        self.0.pair().map_or(self.size(), |(value, index)| Format::index_offset(value, index) + index.size()) as isize
    }

    /// The canonical layout.
    pub fn layout(&self) -> &Arc<Layout> {
        static LAYOUTS: [OnceLock<Arc<Layout>>; Named::ALL.len()] = [const { OnceLock::new() }; Named::ALL.len()];
        LAYOUTS[self.0 as usize].get_or_init(|| {
            let head = self.0.pair().map_or(0, |(value, _)| value.size());
            let gap = self.true_extent() as usize - self.size();
            Arc::new(Layout { size: self.size(), extent: self.extent() as usize, head, gap })
        })
    }
}

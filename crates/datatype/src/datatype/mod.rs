//! Datatypes as the program describes them.
//!
//! Nothing that follows a type's nesting is recursive, dropping included, so any depth up to
//! [`Datatype::MAX_DEPTH`] works on any stack.

mod array;
mod commit;
mod compose;
mod constructors;
mod contents;
mod fortran;
mod rebuild;
mod shape;
mod signature;

pub use array::{Dimension, Distribution, Order};
pub use contents::Contents;
pub use fortran::TypeClass;

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::error::require;
use crate::{Layout, Named, TypeError};
use shape::Shape;

/// An immutable description of data. Clones share it, and cloning a predefined type touches no counter.
#[derive(Clone)]
pub struct Datatype(Repr);

#[derive(Clone)]
enum Repr {
    Named(Named),
    Derived(Arc<Derived>),
}

struct Derived {
    shape: Shape,
    /// The constructors on the longest path down to a predefined type, this one included.
    depth: u32,
    layout: OnceLock<Arc<Layout>>,
    contents: Contents,
}

static NAMED: [Datatype; Named::ALL.len()] = {
    let (mut all, mut i) = ([const { Datatype(Repr::Named(Named::Byte)) }; Named::ALL.len()], 0);
    while i < all.len() {
        // Plain assignment would run a destructor, which a constant cannot.
        std::mem::forget(std::mem::replace(&mut all[i].0, Repr::Named(Named::ALL[i])));
        i += 1;
    }
    all
};

impl Datatype {
    /// How many constructors may be nested in one type.
    pub const MAX_DEPTH: u32 = 100_000;

    /// A predefined type.
    #[inline]
    pub const fn named(named: Named) -> &'static Self {
        &NAMED[named as usize]
    }

    fn derive(contents: Contents) -> Result<Self, TypeError> {
        let depth = 1 + contents.types().iter().map(Self::depth).max().unwrap_or(0);
        require!(
            depth <= Self::MAX_DEPTH,
            "the datatype would be nested {depth} deep, but the limit is {}",
            Self::MAX_DEPTH
        );
        let shape = Shape::of(&contents)?;
        Ok(Self(Repr::Derived(Arc::new(Derived { shape, depth, layout: OnceLock::new(), contents }))))
    }

    fn depth(&self) -> u32 {
        match &self.0 {
            Repr::Named(_) => 0,
            Repr::Derived(derived) => derived.depth,
        }
    }

    #[inline]
    fn shape(&self) -> &Shape {
        match &self.0 {
            Repr::Named(named) => Shape::named(*named),
            Repr::Derived(derived) => &derived.shape,
        }
    }

    /// Which predefined type this is, if it is one.
    #[inline]
    pub fn as_named(&self) -> Option<Named> {
        match self.0 {
            Repr::Named(named) => Some(named),
            Repr::Derived(_) => None,
        }
    }

    /// The constructor that made it, with its arguments; `None` for a predefined type.
    pub fn contents(&self) -> Option<&Contents> {
        match &self.0 {
            Repr::Named(_) => None,
            Repr::Derived(derived) => Some(&derived.contents),
        }
    }

    /// The one predefined type that all its data has, if there is one. A pair counts as one type.
    #[inline]
    pub fn made_of(&self) -> Option<Named> {
        self.as_named().or_else(|| self.shape().made_of)
    }

    /// The packed bytes of one element.
    #[inline]
    pub fn size(&self) -> usize {
        self.shape().size
    }

    /// The packed bytes of `count` elements.
    #[inline]
    pub fn packed_size(&self, count: usize) -> Result<usize, TypeError> {
        let size = self.size();
        match count.checked_mul(size) {
            Some(len) if len <= isize::MAX as usize => Ok(len),
            _ => Err(TypeError::TooLarge { count, size }),
        }
    }

    /// The bytes of one element in the `external32` representation, which are never more than [`Datatype::size`].
    pub fn external32_size(&self) -> usize {
        self.shape().external32_size
    }

    /// The distance between neighbouring elements.
    #[inline]
    pub fn extent(&self) -> isize {
        self.upper_bound() - self.lower_bound()
    }

    /// Where an element starts.
    #[inline]
    pub fn lower_bound(&self) -> isize {
        self.shape().lower.at
    }

    /// Where an element ends.
    #[inline]
    pub fn upper_bound(&self) -> isize {
        self.shape().upper.at
    }

    /// Where an element's lowest byte of data lies.
    #[inline]
    pub fn true_lower_bound(&self) -> isize {
        self.shape().true_lower
    }

    /// The span of an element's data.
    #[inline]
    pub fn true_extent(&self) -> isize {
        self.shape().true_upper - self.shape().true_lower
    }

    /// The strictest alignment among its basic elements.
    pub fn alignment(&self) -> usize {
        self.shape().alignment
    }

    /// Builds the layout now, so that the first transfer does not have to.
    pub fn commit(&self) {
        self.layout();
    }

    /// The canonical layout, which is built once.
    pub fn layout(&self) -> &Arc<Layout> {
        static NAMED: [OnceLock<Arc<Layout>>; Named::ALL.len()] = [const { OnceLock::new() }; Named::ALL.len()];
        let cell = match &self.0 {
            Repr::Named(named) => &NAMED[*named as usize],
            Repr::Derived(derived) => &derived.layout,
        };
        cell.get_or_init(|| Arc::new(commit::lay_out(self)))
    }
}

/// Two datatypes are equal when one is a clone of the other.
impl PartialEq for Datatype {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Named(this), Repr::Named(other)) => this == other,
            (Repr::Derived(this), Repr::Derived(other)) => Arc::ptr_eq(this, other),
            _ => false,
        }
    }
}

impl Eq for Datatype {}

impl fmt::Debug for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_named() {
            Some(named) => f.write_str(named.name()),
            None => write!(f, "a derived type of size {} and extent {}", self.size(), self.extent()),
        }
    }
}

impl Derived {
    fn release_types(&mut self, released: &mut Vec<Arc<Self>>) {
        for datatype in self.contents.types_mut() {
            if let Repr::Derived(derived) = std::mem::replace(&mut datatype.0, Repr::Named(Named::Byte)) {
                released.push(derived);
            }
        }
    }
}

impl Drop for Derived {
    fn drop(&mut self) {
        let mut released = Vec::new();
        self.release_types(&mut released);
        while let Some(shared) = released.pop() {
            if let Some(mut last) = Arc::into_inner(shared) {
                last.release_types(&mut released);
            }
        }
    }
}

//! From a datatype to its layout.

use std::collections::HashMap;
use std::sync::Arc;

use super::compose::{Composer, Result};
use super::{Datatype, Derived, Repr};
use crate::Layout;
use crate::layout::{Builder, Part};
use crate::named::Format;

/// Visits each distinct derived type once, after the types that it is built from.
pub(super) fn lay_out(datatype: &Datatype) -> Layout {
    let mut commit = Commit::default();
    let mut pending: Vec<_> = commit.unvisited(datatype).into_iter().collect();
    while let Some(&derived) = pending.last() {
        if commit.parts.contains_key(&Arc::as_ptr(derived)) {
            pending.pop();
            continue;
        }
        let waiting = pending.len();
        pending.extend(derived.contents.types().iter().filter_map(|element| commit.unvisited(element)));
        if pending.len() == waiting {
            let part = commit.compose(&derived.contents).expect("the constructor checked the same arithmetic");
            commit.parts.insert(Arc::as_ptr(derived), part);
        }
    }
    let root = commit.element(datatype);
    commit.builder.finish(root, datatype.extent())
}

#[derive(Default)]
struct Commit {
    builder: Builder,
    parts: HashMap<*const Derived, Part>,
}

impl Commit {
    fn unvisited<'a>(&self, datatype: &'a Datatype) -> Option<&'a Arc<Derived>> {
        match &datatype.0 {
            Repr::Derived(derived) if !self.parts.contains_key(&Arc::as_ptr(derived)) => Some(derived),
            _ => None,
        }
    }
}

impl Composer for Commit {
    type Part = Part;

    fn element(&mut self, element: &Datatype) -> Part {
        match &element.0 {
            Repr::Derived(derived) => self.parts[&Arc::as_ptr(derived)],
            Repr::Named(named) => match named.pair() {
                Some((value, index)) if Format::index_offset(value, index) > value.size() => {
                    let index = Part::block(index.size()).shifted(Format::index_offset(value, index) as isize);
                    self.builder.join(vec![Part::block(value.size()), index])
                }
                _ => Part::block(named.size()),
            },
        }
    }

    fn repeat(&mut self, part: Part, count: usize, stride: isize) -> Result<Part> {
        Ok(self.builder.repeat(part, count, stride))
    }

    fn join(
        &mut self,
        count: usize,
        mut member: impl FnMut(&mut Self, usize) -> Result<(isize, Part)>,
    ) -> Result<Part> {
        let parts = (0..count).map(|i| member(self, i).map(|(displacement, part)| part.shifted(displacement)));
        let parts = parts.collect::<Result<_>>()?;
        Ok(self.builder.join(parts))
    }

    fn resize(&mut self, part: Part, _: isize, _: isize) -> Result<Part> {
        Ok(part)
    }
}

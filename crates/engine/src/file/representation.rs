//! How big data is in a file, and where a datatype puts it there.

use std::sync::Arc;

use rankwire_datatype::{Datatype, Named};

use crate::Result;

/// A view's `datarep`.
#[derive(Clone)]
pub enum Representation {
    /// The bytes of memory.
    Native,
    /// The standard's portable one.
    External32,
    /// One of the program's, with the function that gives each basic type's size in the file.
    User(Arc<dyn Fn(Named) -> Result<usize> + Send + Sync>),
}

/// The first few basic items of an array of some datatype, measured in three ways.
#[derive(Clone, Copy, Default)]
pub(super) struct Prefix {
    pub items: usize,
    pub in_file: usize,
    pub in_memory: usize,
}

impl Representation {
    /// The bytes that one element takes in the file.
    pub(super) fn size_of(&self, datatype: &Datatype) -> Result<usize> {
        Ok(match self {
            Self::Native => datatype.size(),
            Self::External32 => datatype.external32_size(),
            Self::User(_) => self.scale(datatype)?.size(),
        })
    }

    fn item_size(&self, named: Named) -> Result<usize> {
        match self {
            Self::User(size_of) => size_of(named),
            _ => self.size_of(Datatype::named(named)),
        }
    }

    /// Calls `visit` with each run of equal basic items in one element, and with their size in the file.
    fn for_each_run(&self, datatype: &Datatype, mut visit: impl FnMut(Named, usize, usize)) -> Result<()> {
        let (mut sizes, mut failure) = ([None; Named::ALL.len()], None);
        datatype.for_each_basic_run(1, |named, count| {
            let ask = || self.item_size(named).map_err(|error| failure = Some(error)).unwrap_or(1);
            visit(named, count, *sizes[named as usize].get_or_insert_with(ask));
        });
        failure.map_or(Ok(()), Err)
    }

    /// The whole items in the first `bytes` of the file's form of an array of `datatype`.
    pub(super) fn prefix(&self, datatype: &Datatype, bytes: usize) -> Result<Prefix> {
        let size = self.size_of(datatype)?;
        let Some(whole) = bytes.checked_div(size) else { return Ok(Prefix::default()) };
        let mut prefix = Prefix {
            items: whole * datatype.basic_elements(),
            in_file: whole * size,
            in_memory: whole * datatype.size(),
        };
        let mut left = bytes - prefix.in_file;
        if left > 0 {
            self.for_each_run(datatype, |named, count, size| {
                let taken = count.min(left / size);
                left = if taken < count { 0 } else { left - taken * size };
                prefix.items += taken;
                prefix.in_file += taken * size;
                prefix.in_memory += taken * named.size();
            })?;
        }
        Ok(prefix)
    }

    /// The same constructors over items of the file's sizes. So displacements that count extents scale, those that
    /// count bytes stay as they are, and nothing is padded for alignment.
    pub(super) fn scale(&self, datatype: &Datatype) -> Result<Datatype> {
        if matches!(self, Self::Native) {
            return Ok(datatype.clone());
        }
        datatype.map_predefined(|predefined| self.scale_predefined(predefined))
    }

    fn scale_predefined(&self, datatype: &Datatype) -> Result<Datatype> {
        // `MPI_LB` and `MPI_UB` only mark bounds.
        if datatype.size() == 0 {
            return Ok(datatype.clone());
        }
        let mut total = 0usize;
        self.for_each_run(datatype, |_, count, size| total = total.saturating_add(count.saturating_mul(size)))?;
        Ok(Datatype::contiguous(total, Datatype::named(Named::Byte))?)
    }
}

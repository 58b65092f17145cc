//! A derived type's constructor and arguments.

use std::slice;

use super::{Datatype, Dimension, Order};
use crate::Named;

/// What `MPI_Type_get_contents` reports: the arguments of the [`Datatype`] constructor of the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the constructors describe their arguments")]
pub enum Contents {
    Dup { element: Datatype },
    Contiguous { count: usize, element: Datatype },
    Vector { count: usize, block_len: usize, stride: isize, element: Datatype },
    Hvector { count: usize, block_len: usize, stride: isize, element: Datatype },
    Indexed { block_lens: Box<[usize]>, displacements: Box<[isize]>, element: Datatype },
    Hindexed { block_lens: Box<[usize]>, displacements: Box<[isize]>, element: Datatype },
    IndexedBlock { block_len: usize, displacements: Box<[isize]>, element: Datatype },
    HindexedBlock { block_len: usize, displacements: Box<[isize]>, element: Datatype },
    Struct { block_lens: Box<[usize]>, displacements: Box<[isize]>, types: Box<[Datatype]> },
    Subarray { sizes: Box<[usize]>, subsizes: Box<[usize]>, starts: Box<[usize]>, order: Order, element: Datatype },
    Darray { size: usize, rank: usize, dimensions: Box<[Dimension]>, order: Order, element: Datatype },
    Resized { lower_bound: isize, extent: isize, element: Datatype },
    F90Real { precision: Option<i32>, range: Option<i32>, chosen: Named },
    F90Complex { precision: Option<i32>, range: Option<i32>, chosen: Named },
    F90Integer { range: i32, chosen: Named },
}

macro_rules! datatype_arguments {
    ($contents:expr, $one:path, $none:expr) => {
        match $contents {
            Self::Struct { types, .. } => types,
            Self::F90Real { .. } | Self::F90Complex { .. } | Self::F90Integer { .. } => $none,
            Self::Dup { element }
            | Self::Contiguous { element, .. }
            | Self::Vector { element, .. }
            | Self::Hvector { element, .. }
            | Self::Indexed { element, .. }
            | Self::Hindexed { element, .. }
            | Self::IndexedBlock { element, .. }
            | Self::HindexedBlock { element, .. }
            | Self::Subarray { element, .. }
            | Self::Darray { element, .. }
            | Self::Resized { element, .. } => $one(element),
        }
    };
}

impl Contents {
    /// The arguments that are datatypes.
    pub(super) fn types(&self) -> &[Datatype] {
        datatype_arguments!(self, slice::from_ref, &[])
    }

    pub(super) fn types_mut(&mut self) -> &mut [Datatype] {
        datatype_arguments!(self, slice::from_mut, &mut [])
    }
}

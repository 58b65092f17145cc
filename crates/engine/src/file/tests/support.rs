//! Scratch files, and tasks over memory that the tests own.
//!
//! # Safety argument
//!
//! Tests keep their memory alive, and leave it alone, until the task that has a view of it is over.
#![expect(unsafe_code)]

use std::path::PathBuf;
use std::sync::Arc;

use bytemuck::Pod;
use rankwire_datatype::{Datatype, Named, Typed};

use crate::file::access::Task;
use crate::file::collective::Together;
use crate::file::descriptor::Descriptor;
use crate::file::view::View;
use crate::file::{Access, Direction, Hints, Mode, Position};
use crate::{Comm, Result};

pub const BYTE: &Datatype = Datatype::named(Named::Byte);
pub const INT: &Datatype = Datatype::named(Named::Int);

pub struct ScratchFile(pub PathBuf);

impl ScratchFile {
    pub fn holding(bytes: &[u8]) -> Self {
        let path = std::env::temp_dir().join(format!("rankwire-test-{}-{:x}", std::process::id(), fastrand::u64(..)));
        std::fs::write(&path, bytes).unwrap();
        Self(path)
    }

    pub fn open(&self) -> Descriptor {
        Descriptor::open(&self.0, Mode::READ_WRITE, None).unwrap()
    }

    pub fn contents(&self) -> Vec<u8> {
        std::fs::read(&self.0).unwrap()
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).unwrap();
    }
}

/// As many elements of `datatype` as `memory` has room for.
pub fn typed<T: Pod>(memory: &mut [T], datatype: &Datatype) -> Typed {
    let count = size_of_val(memory) / datatype.extent() as usize;
    assert!(
        datatype.true_lower_bound() >= 0 && datatype.true_lower_bound() + datatype.true_extent() <= datatype.extent()
    );
    // SAFETY: the elements are inside the memory; see the module's argument for the rest.
    unsafe { Typed::new(memory.as_mut_ptr().cast(), count, datatype) }.unwrap()
}

pub fn task(descriptor: Descriptor, view: View, direction: Direction, offset: u64, data: Typed) -> Task {
    let access = Access { direction, position: Position::At(offset), data, converter: None };
    let range = view.select(offset, access.len_in(&view.representation).unwrap()).unwrap();
    Task {
        access,
        descriptor: Arc::new(descriptor),
        view: Arc::new(view),
        range,
        hints: Hints::default(),
        atomic: false,
    }
}

/// The bytes that a collective access reports.
pub async fn together(comm: &Comm, task: Task) -> Result<usize> {
    Ok(comm.perform(&Together { direction: task.access.direction, task: Ok(task) }).await?.bytes)
}

//! Steps that only the root of a collective call takes, and of which all must know the outcome.

use bytemuck::Pod;

use crate::collective::{Bcast, Lent, Root};
use crate::{Comm, Error, ErrorClass, Result, fail};

impl Comm {
    /// Takes `step` at the root, which alone gets its value. If it fails, every rank does, with the same error.
    pub(super) fn at_root<T>(&self, root: u32, step: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        let outcome = self.is_root(root)?.then(step).transpose();
        let mut report = Vec::new();
        if let Err(error) = &outcome {
            report.push(error.class().to_byte(ErrorClass::Other));
            report.extend(error.to_string().bytes());
        }
        match self.share(root, report)?.split_first() {
            Some((&class, text)) => Err(Error::new(ErrorClass::from_byte(class), String::from_utf8_lossy(text))),
            None => outcome,
        }
    }

    pub(super) fn is_root(&self, root: u32) -> Result<bool> {
        self.check_intra()?;
        if root >= self.size() {
            fail!(Root, "the root is {root}, but must be a rank from 0 to {}", self.size() - 1);
        }
        Ok(root == self.rank())
    }

    /// The root's `values`, however many they are.
    pub(super) fn share<T: Pod>(&self, root: u32, mut values: Vec<T>) -> Result<Vec<T>> {
        let mut len = [values.len()];
        self.run(Bcast { buffer: Lent::of(&mut len).clone(), root: Root::Rank(root) })?;
        values.resize(len[0], T::zeroed());
        if !values.is_empty() {
            self.run(Bcast { buffer: Lent::of(&mut values).clone(), root: Root::Rank(root) })?;
        }
        Ok(values)
    }
}

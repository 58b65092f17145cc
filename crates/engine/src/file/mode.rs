//! What a file is opened for.

use crate::{Result, fail};

/// The standard's `MPI_MODE_*` flags for files, as the program gave them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode(u32);

impl Mode {
    /// `MPI_MODE_RDONLY`
    pub const READ_ONLY: Self = Self(1);
    /// `MPI_MODE_WRONLY`
    pub const WRITE_ONLY: Self = Self(1 << 1);
    /// `MPI_MODE_RDWR`
    pub const READ_WRITE: Self = Self(1 << 2);
    /// `MPI_MODE_CREATE`
    pub const CREATE: Self = Self(1 << 3);
    /// `MPI_MODE_EXCL`
    pub const EXCLUSIVE: Self = Self(1 << 4);
    /// `MPI_MODE_DELETE_ON_CLOSE`
    pub const DELETE_ON_CLOSE: Self = Self(1 << 5);
    /// `MPI_MODE_UNIQUE_OPEN`
    pub const UNIQUE_OPEN: Self = Self(1 << 6);
    /// `MPI_MODE_SEQUENTIAL`
    pub const SEQUENTIAL: Self = Self(1 << 7);
    /// `MPI_MODE_APPEND`
    pub const APPEND: Self = Self(1 << 8);

    /// Whether any of `flags` is set.
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    pub(super) fn bits(self) -> u64 {
        self.0.into()
    }

    pub(super) fn check(self) -> Result<()> {
        let given = [Self::READ_ONLY, Self::WRITE_ONLY, Self::READ_WRITE].into_iter().filter(|&flag| self.has(flag));
        let given = given.count();
        if given != 1 {
            fail!(
                Amode,
                "amode has {given} of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR, but needs exactly 1"
            );
        }
        if self.has(Self::READ_ONLY) && self.has(Self::CREATE | Self::EXCLUSIVE) {
            fail!(Amode, "amode has MPI_MODE_RDONLY, which rules out MPI_MODE_CREATE and MPI_MODE_EXCL");
        }
        if self.has(Self::READ_WRITE) && self.has(Self::SEQUENTIAL) {
            fail!(Amode, "amode has MPI_MODE_SEQUENTIAL, which needs MPI_MODE_RDONLY or MPI_MODE_WRONLY");
        }
        Ok(())
    }
}

impl std::ops::BitOr for Mode {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

//! The tree that this program was installed in. It is found from the program's own path, so the tree can be moved.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};

pub struct Installation {
    prefix: PathBuf,
}

impl Installation {
    pub fn locate() -> Result<Self> {
        let mut prefix = env::current_exe().context("cannot find where Rankwire is installed")?;
        prefix.pop();
        prefix.pop();
        Ok(Self { prefix })
    }

    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    pub fn include(&self) -> PathBuf {
        self.prefix.join("include")
    }

    pub fn lib(&self) -> PathBuf {
        self.prefix.join("lib")
    }
}

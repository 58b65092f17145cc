//! Creating processes, and connecting to those of other jobs.

pub mod ports;
pub mod spawning;

use super::prelude::*;

fn root_rank(root: i32) -> Result<u32> {
    let Ok(root) = u32::try_from(root) else { fail!(Root, "root is {root}, but it must be a rank") };
    Ok(root)
}

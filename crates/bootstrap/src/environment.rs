//! The variables that the launcher gives to each rank. They are not settings: nobody else should set them.

use std::env;

/// The name of the launcher's abstract socket.
pub const LAUNCHER: &str = "RANKWIRE_LAUNCHER";
/// The rank in `MPI_COMM_WORLD`. Wrapper scripts may read it.
pub const RANK: &str = "RANKWIRE_RANK";
/// The size of `MPI_COMM_WORLD`. Wrapper scripts may read it.
pub const SIZE: &str = "RANKWIRE_SIZE";

/// The assignment which shows that another MPI's launcher started this process as one of several.
pub(crate) fn foreign_launcher() -> Option<String> {
    let assignment = |name: &str| env::var(name).ok().map(|value| format!("{name}={value}"));
    if let Some(size) = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"].into_iter().find_map(assignment) {
        return (!size.ends_with("=1")).then_some(size);
    }
    // PMIx does not put the job's size in the environment, but Slurm does.
    assignment("PMIX_RANK").filter(|_| env::var("SLURM_STEP_NUM_TASKS").as_deref() != Ok("1"))
}

//! Each rank sends its block straight to the root.
//!
//! Any team and any blocks. One round; the root receives `n - 1` messages, and nothing is copied twice.

use crate::Result;
use crate::collective::team::Window;
use crate::collective::{Blocks, Team};

/// The root's part.
pub(in crate::collective) async fn collect(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    let mut window = Window::default();
    for rank in team.others() {
        window.push(team.recv(rank, blocks.get(rank)));
        window.make_room().await?;
    }
    window.finish().await
}

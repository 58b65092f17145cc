//! The root sends each block straight to its rank.
//!
//! Any team and any blocks. One round; the root sends `n - 1` messages, and nothing is copied twice.

use crate::Result;
use crate::collective::team::Window;
use crate::collective::{Blocks, Team};

/// The root's part.
pub(in crate::collective) async fn hand_out(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    let mut window = Window::default();
    for rank in team.others() {
        window.push(team.send(rank, blocks.get(rank)));
        window.make_room().await?;
    }
    window.finish().await
}

//! The reduction tree itself, with a message for each node. A subtree's value is held by the root if that is inside
//! it, and otherwise by its first rank, so a subtree within one host never touches the network.
//!
//! Any team. `⌈log n⌉` rounds; a rank sends `m` bytes once, and the root receives them up to `⌈log n⌉` times.

use crate::Result;
use crate::collective::Team;
use crate::collective::binomial::distances;
use crate::collective::memory::Scratch;
use crate::collective::reduction::{Operands, Side};

pub(in crate::collective) async fn reduce(team: &Team<'_>, operands: &mut Operands<'_>, root: u32) -> Result<()> {
    let me = team.rank();
    let holder = |start: u32, width: u32| if (start..start + width).contains(&root) { root } else { start };
    let mut incoming = Scratch::default();
    for width in distances(team.size()) {
        let (own, parent) = (me - me % width, me - me % (2 * width));
        if own ^ width >= team.size() {
            continue;
        }
        let other = holder(own ^ width, width);
        if holder(parent, 2 * width) != me {
            return team.send(other, operands.value()).await;
        }
        if incoming.len() != operands.len() {
            incoming = Scratch::new(operands.len())?;
        }
        team.recv(other, &mut incoming[..]).await?;
        operands.merge(0..incoming.len(), &incoming, Side::of(other, me));
    }
    Ok(())
}

//! In step `k`, a rank sends to the rank `k` above it and receives from the one `k` below. A bounded window of steps
//! is under way at a time.
//!
//! Any team or remote side, and any blocks; a rank's block for itself is the caller's job. `n - 1` messages, with no
//! extra copy. The `v` and `w` forms send nothing for an empty block.

use crate::Result;
use crate::collective::message::InFlight;
use crate::collective::{Blocks, Team};

pub(in crate::collective) async fn alltoall(team: &Team<'_>, send: &Blocks, recv: &Blocks) -> Result<()> {
    let comm = team.call.comm;
    // The sides of an intercommunicator may differ in size: both step through the larger.
    let steps = team.size().max(comm.size());
    let first = if comm.remote_group().is_some() { 0 } else { 1 };
    let is_sparse = recv.common_len().is_none();
    let needs_message = |blocks: &Blocks, rank| rank < team.size() && !(is_sparse && blocks.len_of(rank) == 0);

    let mut in_flight = InFlight::default();
    for step in first..steps {
        let (from, to) = ((team.rank() + steps - step) % steps, (team.rank() + step) % steps);
        if needs_message(recv, from) {
            in_flight.push(team.recv(from, recv.get(from)));
        }
        if needs_message(send, to) {
            in_flight.push(team.send(to, send.get(to)));
        }
        in_flight.make_room().await?;
    }
    in_flight.finish().await
}

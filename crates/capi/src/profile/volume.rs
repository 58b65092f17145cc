//! How much data a call's arguments describe: what this rank sends or contributes, or else has room to receive.
//!
//! The standard's names for the parameters say where to look. Nothing is read before the call has succeeded, and then
//! only those arrays that it has read itself on every rank.

use std::sync::Arc;

use rankwire_engine::Comm;

use crate::Frame;
use crate::abi::constants::MPI_IN_PLACE;
use crate::arguments::{Address, Array, Decode};
use crate::objects::datatype::TypeObject;

/// Where one call has its data.
#[derive(Default)]
pub struct Volume {
    /// The first that is not in place counts.
    sides: Vec<Side>,
    /// For a call with a block for each of several ranks: who those are, and where the communicator is.
    blocks: Option<(Partners, u8)>,
}

/// The positions of a buffer's parameters.
struct Side {
    buffer: Option<u8>,
    count: Position,
    datatype: Position,
    is_incoming: bool,
}

#[derive(Clone, Copy)]
enum Position {
    Value(u8),
    /// An array, with an element for each block.
    List(u8),
}

impl Position {
    /// What it says of the block that has this index.
    fn read<T: Decode>(self, frame: &Frame, index: usize) -> Option<T> {
        match self {
            Self::Value(at) => frame.decode(at).ok(),
            Self::List(at) => frame.decode::<Array<T>>(at).ok()?.first(index + 1).ok()?.get(index).ok(),
        }
    }
}

#[derive(Clone, Copy)]
enum Partners {
    Members,
    Targets,
    Neighbors,
}

impl Volume {
    pub fn of(call: &str, parameters: &[&str]) -> Self {
        let call = call.to_ascii_lowercase();
        if call.ends_with("_init") || !parameters.iter().any(|name| name.ends_with("buf") || name.ends_with("_addr")) {
            return Self::default();
        }
        let find = |name: &str| parameters.iter().position(|each| *each == name).map(|position| position as u8);
        let partners = match (call.contains("alltoall"), call.contains("neighbor")) {
            (true, true) => Some(Partners::Neighbors),
            (true, false) => Some(Partners::Targets),
            _ => call.contains("reduce_scatter").then_some(Partners::Members),
        };
        let position = |name: String| {
            let list = || find(&format!("{name}s")).filter(|_| partners.is_some()).map(Position::List);
            find(&name).map(Position::Value).or_else(list)
        };
        let side = |prefix: &str| {
            let names = [format!("{prefix}type"), format!("{prefix}datatype"), "datatype".to_owned()];
            Some(Side {
                buffer: find(&format!("{prefix}buf")),
                count: position(format!("{prefix}count"))?,
                datatype: names.into_iter().find_map(position)?,
                is_incoming: prefix == "recv",
            })
        };
        let prefixes: &[_] =
            if call.contains("scatter") { &["recv", "send"] } else { &["send", "recv", "origin_", ""] };
        Self { sides: prefixes.iter().copied().filter_map(side).collect(), blocks: partners.zip(find("comm")) }
    }

    pub fn bytes(&self, frame: &Frame) -> Option<u64> {
        let is_in_place = |buffer| frame.decode::<Address>(buffer).is_ok_and(|address| address.is(MPI_IN_PLACE));
        let side = self.sides.iter().find(|side| !side.buffer.is_some_and(is_in_place))?;
        let blocks = self.blocks.map_or(Some(1), |(partners, comm)| {
            let comm: &Arc<Comm> = frame.decode(comm).ok()?;
            Some(match partners {
                Partners::Members => comm.size() as usize,
                Partners::Targets => comm.targets().size() as usize,
                Partners::Neighbors if side.is_incoming => comm.topology()?.degrees(comm.rank()).0,
                Partners::Neighbors => comm.topology()?.degrees(comm.rank()).1,
            })
        })?;
        let block = |index| {
            let count = side.count.read::<usize>(frame, index).filter(|&count| count > 0)?;
            let datatype: &TypeObject = side.datatype.read(frame, index)?;
            (count as u64).checked_mul(datatype.datatype().size() as u64)
        };
        Some((0..blocks).filter_map(block).fold(0, u64::saturating_add))
    }
}

//! The commonest operations, on one word of a mapped target, with everything in registers.
//!
//! Each gives `None`, having done nothing, for whatever else it meets, mistakes included. The general forms take those.

use rankwire_datatype::{Buffer, Named, Op};

use super::{Target, Update, Window, memory};

impl Window {
    /// [`put`](Self::put) of contiguous bytes.
    #[inline(always)]
    pub fn put_short(&self, origin: &Buffer, rank: u32, displacement: isize) -> Option<()> {
        match origin.len() {
            8 => self.word::<8>(rank, displacement).map(|(_, target)| memory::store(&target, &load::<8>(origin))),
            4 => self.word::<4>(rank, displacement).map(|(_, target)| memory::store(&target, &load::<4>(origin))),
            _ => None,
        }
    }

    /// [`get`](Self::get) of as many contiguous bytes as `origin` holds.
    #[inline(always)]
    pub fn get_short(&self, origin: &Buffer, rank: u32, displacement: isize) -> Option<()> {
        match origin.len() {
            8 => self.word::<8>(rank, displacement).map(|(_, target)| memory::store(origin, &load::<8>(&target))),
            4 => self.word::<4>(rank, displacement).map(|(_, target)| memory::store(origin, &load::<4>(&target))),
            _ => None,
        }
    }

    /// [`accumulate`](Self::accumulate) of one element with no gaps, for which each buffer has exactly the room.
    #[inline(always)]
    pub fn accumulate_short(
        &self,
        (operand, result): (&Buffer, Option<&Buffer>),
        (rank, displacement): (u32, isize),
        (op, element): (Op, Named),
    ) -> Option<()> {
        let update = Update::of_named(op, element)?;
        match result.unwrap_or(operand).len() {
            len if len != element.size() => None,
            8 => self.accumulate_word::<8>(operand, result, (rank, displacement), update),
            4 => self.accumulate_word::<4>(operand, result, (rank, displacement), update),
            _ => None,
        }
    }

    #[inline(always)]
    fn accumulate_word<const N: usize>(
        &self,
        operand: &Buffer,
        result: Option<&Buffer>,
        (rank, displacement): (u32, isize),
        update: Update,
    ) -> Option<()> {
        let (target, word) = self.word::<N>(rank, displacement)?;
        let operand = match update.op {
            Op::NoOp => [0; N],
            _ if operand.len() == N => load(operand),
            _ => return None,
        };
        let old = update.apply_to_word(target.control.as_ref()?, &word, operand);
        if let Some(result) = result {
            memory::store(result, &old);
        }
        Some(())
    }

    #[inline(always)]
    fn word<const N: usize>(&self, rank: u32, displacement: isize) -> Option<(&Target, Buffer)> {
        let target = self.targets.get(rank as usize).filter(|target| self.is_open(target))?;
        Some((target, target.grid.word::<N>(displacement)?))
    }
}

#[inline(always)]
fn load<const N: usize>(buffer: &Buffer) -> [u8; N] {
    let mut word = [0; N];
    buffer.pack(0, &mut word);
    word
}

//! Shared memory for the ranks of one host: a panel that this rank writes, and a reader for each member's.
//!
//! All members step through the same numbered rounds. In a round each may post once and read the others' posts.

use std::future::poll_fn;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use rankwire_datatype::Buffer;
use rankwire_datatype::copy::{copy, copy_past_cache, copy_to_shared};
use rankwire_transport::Stores;
use rankwire_transport::shm::{Panel, PanelReader, Post};

use super::tuning::Family;
use super::{Lent, Signature, Team, allgather, boxed};
use crate::memory::pack_with;
use crate::{Error, ErrorClass, Result};

/// The longest post. Two of them fit at once, wherever the ring wraps, so a rank may post one round ahead.
pub(super) const MAX_POST: usize = Panel::MAX_POST / 2;

pub(super) struct Board {
    panel: Panel,
    readers: Box<[PanelReader]>,
    /// The last round of the calls so far. Only the call that has the turn touches it.
    rounds: AtomicU64,
    /// Whether the host has more ranks than cores, so that each wait costs a context switch.
    pub is_crowded: bool,
}

impl<'a> Team<'a> {
    /// The board, if this team has one and should use it. The first call to ask takes it from the pool.
    #[inline]
    pub(super) async fn board(&self, family: Family) -> Result<Option<&'a Board>> {
        if !self.is_host() || self.must_use_messages(family) {
            return Ok(None);
        }
        match self.call.queue().board.get() {
            Some(board) if self.call.has_turn() => Ok(board.as_deref()),
            _ if self.size() == 1 || !self.call.is_in_order() => Ok(None),
            _ => boxed(|| self.wait_for_board()).await,
        }
    }

    async fn wait_for_board(&self) -> Result<Option<&'a Board>> {
        self.call.turn().await;
        let place = &self.call.queue().board;
        if let Some(board) = place.get() {
            return Ok(board.as_deref());
        }
        let board = Board::agree(self).await;
        let taken = board.as_ref().map(drop).map_err(Error::clone);
        let board = place.get_or_init(|| board.ok().flatten().map(Box::new));
        taken.map(|()| board.as_deref())
    }
}

impl Board {
    /// Takes a panel and learns the others'. If any member got none, all do without.
    async fn agree(team: &Team<'_>) -> Result<Option<Self>> {
        const NO_PANEL: u32 = u32::MAX;
        let engine = team.call.comm.engine();
        let Some(panels) = engine.panels() else { return Ok(None) };
        let seats: Option<Vec<u32>> = (0..team.size()).map(|rank| engine.local_rank(team.peer(rank))).collect();
        let panel = seats.as_ref().and_then(|_| panels.take(team.size()));

        let mut ids = vec![panel.as_ref().map_or(NO_PANEL, Panel::id); team.size() as usize];
        allgather::bruck::allgather(team, &Lent::even(&mut ids, team.size())).await?;
        let (Some(mut panel), Some(seats)) = (panel, seats) else { return Ok(None) };
        if ids.contains(&NO_PANEL) {
            panel.release_unshared();
            return Ok(None);
        }
        let mut readers: Box<[_]> = seats.into_iter().zip(ids).map(|(seat, id)| panels.open(seat, id)).collect();
        if let Some(pair) = readers.as_mut_array() {
            panel.join_pair(pair);
        }
        Ok(Some(Self { panel, readers, rounds: AtomicU64::new(0), is_crowded: engine.is_crowded() }))
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.readers.len() as u32
    }

    /// The bytes to move in one round of a pipeline: few enough to overlap writer and reader while they run at the
    /// same time, and as many as possible while they take turns on a core.
    #[inline]
    pub fn piece_size(&self) -> usize {
        if self.is_crowded { MAX_POST } else { 16 << 10 }
    }

    /// The same where every rank writes as well as reads, so that nobody idles while the first piece is written.
    #[inline]
    pub fn exchange_piece_size(&self) -> usize {
        MAX_POST.min(2 * self.piece_size())
    }

    /// Reserves the next `count` rounds, which must be at least 1 and the same on all members.
    #[inline]
    pub fn rounds<'a>(&'a self, team: &'a Team<'a>, count: usize) -> Rounds<'a> {
        let first = self.rounds.load(Relaxed) + 1;
        self.rounds.store(first + count as u64 - 1, Relaxed);
        let entry = team.call.entry;
        Rounds {
            board: self,
            team,
            first,
            count,
            trades: false,
            stamp: Stamp::new(entry.tag, entry.signature, entry.previous),
        }
    }
}

/// The rounds of one algorithm, numbered from 0. Dropping this finishes them all.
pub(super) struct Rounds<'a> {
    board: &'a Board,
    team: &'a Team<'a>,
    first: u64,
    count: usize,
    trades: bool,
    stamp: Stamp,
}

impl Rounds<'_> {
    /// For an algorithm in which two ranks never read their own posts, and [`finish`](Self::finish) every round. Each
    /// then writes into the memory that it has last read, if it has any, which is quicker.
    #[inline]
    pub fn trade_if_pair(&mut self) {
        self.trades = self.board.size() == 2;
    }

    /// Posts the `len` bytes that `fill` writes, once the panel has room.
    #[inline]
    pub fn post(&self, round: usize, len: usize, mut fill: impl FnMut(&mut [u8])) -> impl Future<Output = ()> {
        poll_fn(move |_| if self.try_post(round, len, &mut fill) { Poll::Ready(()) } else { Poll::Pending })
    }

    /// Posts the bytes of `buffer` in `range`, with the kind of store that suits the team.
    #[inline]
    pub fn post_part(&self, round: usize, buffer: &Buffer, range: Range<usize>) -> impl Future<Output = ()> {
        self.post(round, range.len(), move |post| self.pack(buffer, range.start, post))
    }

    /// Posts a copy of `bytes`, with the kind of store that suits the team.
    #[inline]
    pub fn post_copy(&self, round: usize, bytes: &[u8]) -> impl Future<Output = ()> {
        self.post(round, bytes.len(), |post| {
            self.board.panel.write(post, |post, stores| match stores {
                Stores::Local => copy(post, bytes),
                Stores::Cached => copy_to_shared(post, bytes),
                Stores::PastCache => copy_past_cache(post, bytes),
            })
        })
    }

    /// Fills a post, or a part of one, from `buffer`.
    #[inline]
    pub fn pack(&self, buffer: &Buffer, offset: usize, post: &mut [u8]) {
        self.board.panel.write(post, |post, stores| pack_with(stores, buffer, offset, post));
    }

    /// As [`post`](Self::post), unless the panel has no room.
    #[inline(always)]
    pub fn try_post(&self, round: usize, len: usize, fill: impl FnOnce(&mut [u8])) -> bool {
        self.board.panel.try_post(
            self.first + round as u64,
            self.stamp(round).0,
            (len, self.trades),
            &self.board.readers,
            fill,
        )
    }

    /// Waits for the post of `rank`, which must have `len` bytes.
    #[inline]
    pub fn read(&self, round: usize, rank: u32, len: usize) -> impl Future<Output = Result<&[u8]>> {
        poll_fn(move |_| self.try_read(round, rank, len))
    }

    /// Waits for the posts of `ranks`, other than this one, which must each have `len` bytes.
    #[inline]
    pub fn wait_for(
        &self,
        round: usize,
        ranks: impl Iterator<Item = u32>,
        len: usize,
    ) -> impl Future<Output = Result<()>> {
        let mut ranks = ranks.filter(|&rank| rank != self.team.rank());
        let (mut next, mut may_linger) = (ranks.next(), self.board.is_crowded);
        poll_fn(move |_| {
            if std::mem::take(&mut may_linger) {
                self.linger(round);
            }
            while let Some(rank) = next {
                std::task::ready!(self.try_read(round, rank, len))?;
                next = ranks.next();
            }
            Poll::Ready(Ok(()))
        })
    }

    /// The first other rank, from `first` on, that has not made the expected post; or else the team's size.
    #[inline(always)]
    pub fn first_missing(&self, round: usize, first: u32, len: usize) -> u32 {
        let (mut rank, me) = (first, self.team.rank());
        while let Some(reader) = self.board.readers.get(rank as usize)
            && (rank == me
                || reader.try_read(self.first + round as u64).is_some_and(|post| self.is_expected(round, len, post)))
        {
            rank += 1;
        }
        rank
    }

    /// On a crowded host, the last rank of a core to post has nobody to give way to who could do anything. It waits
    /// for the other cores instead, for about as long as going round the ranks of its own would take.
    #[inline(never)]
    fn linger(&self, round: usize) {
        const SPINS: u32 = 256;
        let (round, core) = (self.first + round as u64, self.board.panel.show_core());
        let missing = || self.board.readers.iter().filter(|member| member.try_read(round).is_none());
        if missing().all(|member| member.core() != core) {
            (0..SPINS).take_while(|_| missing().next().is_some()).for_each(|_| std::hint::spin_loop());
        }
    }

    /// A post that this rank has made or waited for.
    #[inline]
    pub fn seen(&self, round: usize, rank: u32) -> &[u8] {
        debug_assert!(!self.trades || rank != self.team.rank(), "a traded post belongs to the partner");
        self.board.readers[rank as usize].try_read(self.first + round as u64).expect("the post was seen").bytes
    }

    /// Gives up the posts of `round` and earlier ones, so that their room can be used again.
    #[inline]
    pub fn finish(&mut self, round: usize) {
        if self.trades {
            self.board.panel.keep_traded(self.first + round as u64, &self.board.readers[1 - self.team.rank() as usize]);
        }
        if round + 1 < self.count {
            self.board.panel.finish(self.first + round as u64, &self.board.readers);
        }
    }

    #[inline(always)]
    fn try_read(&self, round: usize, rank: u32, len: usize) -> Poll<Result<&[u8]>> {
        match self.board.readers[rank as usize].try_read(self.first + round as u64) {
            None => Poll::Pending,
            Some(post) if self.is_expected(round, len, post) => Poll::Ready(Ok(post.bytes)),
            Some(post) => Poll::Ready(Err(self.explain(round, rank, len, post))),
        }
    }

    #[inline(always)]
    fn is_expected(&self, round: usize, len: usize, post: Post<'_>) -> bool {
        post.signature == self.stamp(round).0 && post.bytes.len() == len
    }

    #[inline]
    fn stamp(&self, round: usize) -> Stamp {
        self.stamp.closing(round + 1 == self.count)
    }

    #[cold]
    fn explain(&self, round: usize, rank: u32, len: usize, post: Post<'_>) -> Error {
        let (mine, theirs, rank) = (self.stamp(round), Stamp(post.signature), self.team.member(rank));
        let call = mine.signature();
        if call != theirs.signature() {
            call.mismatch(rank, theirs.signature())
        } else if mine.previous() != theirs.previous() {
            let earlier = mine.previous().mismatch(rank, theirs.previous());
            Error::new(earlier.class(), format!("in the collective before this one, {earlier}"))
        } else if mine.closing(true) != theirs.closing(true) {
            let message = format!("rank {rank} is in another {call}: the ranks disagreed about an earlier collective");
            Error::new(ErrorClass::NotSame, message)
        } else if self.count == 1 && mine == theirs {
            call.wrong_size(len, rank, post.bytes.len())
        } else {
            let found = (!theirs.is_closing(), post.bytes.len()).cmp(&(!mine.is_closing(), len));
            call.wrong_amount(rank, found)
        }
    }
}

impl Drop for Rounds<'_> {
    #[inline]
    fn drop(&mut self) {
        self.board.panel.finish(self.first + self.count as u64 - 1, &self.board.readers);
    }
}

/// What a post says about its call. From the lowest bit: whether this is the algorithm's last round, the call's
/// signature, that of the call before (whose root may have read nothing), and the low bits of the call's number.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp(u64);

impl Stamp {
    #[inline]
    fn new(number: u32, signature: Signature, previous: Signature) -> Self {
        let append = |bits: u64, signature: Signature| bits << Signature::BITS | u64::from(signature.0);
        Self(append(append(number.into(), previous), signature) << 1)
    }

    #[inline]
    fn closing(self, is_last: bool) -> Self {
        Self(self.0 | u64::from(is_last))
    }

    fn is_closing(self) -> bool {
        self.0 % 2 == 1
    }

    fn signature(self) -> Signature {
        Signature((self.0 >> 1) as u32 % (1 << Signature::BITS))
    }

    fn previous(self) -> Signature {
        Self(self.0 >> Signature::BITS).signature()
    }
}

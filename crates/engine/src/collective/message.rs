//! The messages of a collective, which check on arrival that both ends are in the same call.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::Signature;
use crate::{Result, Transfer};

/// A send or receive under way. It keeps its memory borrowed until it is dropped.
#[must_use = "dropping a message withdraws it"]
pub(crate) struct Message<'a> {
    pub(super) transfer: Transfer<'a>,
    /// Only for a receive.
    pub(super) expected: Option<Expected>,
}

/// What must arrive, unless the ranks disagree about the call.
pub(super) struct Expected {
    pub rank: u32,
    pub bytes: usize,
    pub signature: Signature,
    pub previous: Signature,
}

impl Future for Message<'_> {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let arrival = ready!(Pin::new(&mut self.transfer).poll(context))?;
        Poll::Ready(match self.expected {
            Some(Expected { rank, signature, previous, .. }) if signature.after(previous) != arrival.signature => {
                Err(signature.explain(previous, rank, arrival.signature))
            }
            Some(Expected { rank, bytes, signature, .. }) if bytes != arrival.bytes => {
                Err(signature.wrong_size(bytes, rank, arrival.bytes))
            }
            _ => Ok(()),
        })
    }
}

/// Messages under way, oldest first.
#[derive(Default)]
pub(super) struct InFlight<'a>(VecDeque<Message<'a>>);

impl<'a> InFlight<'a> {
    /// Enough messages in flight to hide latency, and few enough to keep queues and buffers short.
    const MOST: usize = 64;

    pub fn push(&mut self, message: Message<'a>) {
        self.0.push_back(message);
    }

    /// Waits until few enough are under way to start more.
    pub async fn make_room(&mut self) -> Result<()> {
        self.shrink_to(Self::MOST).await
    }

    /// Waits for all messages.
    pub async fn finish(mut self) -> Result<()> {
        self.shrink_to(0).await
    }

    async fn shrink_to(&mut self, len: usize) -> Result<()> {
        while self.0.len() > len
            && let Some(oldest) = self.0.pop_front()
        {
            oldest.await?;
        }
        Ok(())
    }
}

impl<'a> FromIterator<Message<'a>> for InFlight<'a> {
    fn from_iter<I: IntoIterator<Item = Message<'a>>>(messages: I) -> Self {
        Self(messages.into_iter().collect())
    }
}

//! A send and a receive in one call. Both halves are checked before either starts.

use std::future::poll_fn;
use std::task::Poll;

use rankwire_datatype::Buffer;

use super::{Comm, SendMode};
use crate::{Completion, Engine, Request, Result, Source};

impl Comm {
    /// Sends and receives at once, and waits for both.
    pub fn sendrecv(
        &self,
        outgoing: Buffer,
        dest: Option<u32>,
        send_tag: u32,
        incoming: Buffer,
        source: Source,
        tag: Option<u32>,
    ) -> Result<Completion> {
        self.envelope(dest, send_tag)?;
        let receive = self.irecv(incoming, source, tag)?;
        self.send(&outgoing, dest, send_tag, SendMode::Standard).inspect_err(|_| self.abandon(receive))?;
        self.engine.wait(receive)
    }

    /// As [`sendrecv`](Self::sendrecv), with the message that arrives replacing the one that leaves.
    pub fn sendrecv_replace(
        &self,
        buffer: Buffer,
        dest: Option<u32>,
        send_tag: u32,
        source: Source,
        tag: Option<u32>,
    ) -> Result<Completion> {
        let (send, receive) = self.start_replacing(buffer, dest, send_tag, source, tag)?;
        self.engine.wait(send)?;
        self.engine.wait(receive)
    }

    /// Starts a [`sendrecv`](Self::sendrecv).
    pub fn isendrecv(
        &self,
        outgoing: Buffer,
        dest: Option<u32>,
        send_tag: u32,
        incoming: Buffer,
        source: Source,
        tag: Option<u32>,
    ) -> Result<Request> {
        self.envelope(dest, send_tag)?;
        let receive = self.irecv(incoming, source, tag)?;
        let send = self.isend(outgoing, dest, send_tag, SendMode::Standard).inspect_err(|_| self.abandon(receive))?;
        self.join(send, receive)
    }

    /// Starts a [`sendrecv_replace`](Self::sendrecv_replace).
    pub fn isendrecv_replace(
        &self,
        buffer: Buffer,
        dest: Option<u32>,
        send_tag: u32,
        source: Source,
        tag: Option<u32>,
    ) -> Result<Request> {
        let (send, receive) = self.start_replacing(buffer, dest, send_tag, source, tag)?;
        self.join(send, receive)
    }

    fn start_replacing(
        &self,
        buffer: Buffer,
        dest: Option<u32>,
        send_tag: u32,
        source: Source,
        tag: Option<u32>,
    ) -> Result<(Request, Request)> {
        self.pattern(source, tag)?;
        let send = match self.envelope(dest, send_tag)? {
            Some(envelope) => self.send_copy(&buffer, envelope, None)?,
            None => Request::COMPLETE,
        };
        Ok((send, self.irecv(buffer, source, tag).inspect_err(|_| self.abandon(send))?))
    }

    /// One request for both halves, with the receive's status.
    fn join(&self, send: Request, receive: Request) -> Result<Request> {
        if send == Request::COMPLETE {
            return Ok(receive);
        }
        let engine = self.engine.clone();
        self.spawn(async move {
            engine.completion(send).await?;
            engine.completion(receive).await?.into_result()
        })
    }

    /// Ends the half that started, when the other could not.
    fn abandon(&self, request: Request) {
        let _ = self.engine.cancel(request).and_then(|()| self.engine.wait(request));
    }
}

impl Engine {
    /// The future form of [`wait`](Self::wait), for tasks. It makes no progress of its own.
    pub fn completion(&self, request: Request) -> impl Future<Output = Result<Completion>> {
        poll_fn(move |_| self.try_take(request).transpose().map_or(Poll::Pending, Poll::Ready))
    }
}

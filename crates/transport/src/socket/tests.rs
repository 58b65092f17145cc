//! What only sockets have to cope with. The rest is in the conformance suite.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::frame::MAX_PAYLOAD;
use super::greeting::Greeting;
use super::{Directory, Family, Process, Socket, Switchboard, Unix, Watcher};
use crate::conformance::{Recorder, eventually, pattern, try_send};
use crate::shm::{Host, Segment};
use crate::{Fence, Peer, Transport};

const LIMIT: Duration = Duration::from_secs(20);

/// The ranks of an imagined job, all in this process.
#[derive(Clone, Copy)]
struct Job {
    id: u64,
    size: u32,
}

impl Directory for Job {
    fn process(&self, peer: Peer) -> Option<Process> {
        (peer < self.size).then_some(Process { job: self.id, rank: peer })
    }

    fn peer(&self, process: Process) -> Option<Peer> {
        (self.process(process.rank) == Some(process)).then_some(process.rank)
    }

    fn fail(&self, problem: String) -> ! {
        panic!("{problem}")
    }
}

struct Rank {
    socket: Socket,
    board: Arc<Switchboard>,
    host: Host,
}

impl Job {
    fn new(size: u32) -> Self {
        Self { id: rankwire_bootstrap::host::random_id().unwrap(), size }
    }

    fn start(self, rank: u32) -> Rank {
        let host = Host::join(Segment::private(1, 0).unwrap(), 0, Fence::default());
        let (me, watcher) = (Process { job: self.id, rank }, Arc::new(Watcher::start(host.clone()).unwrap()));
        let board = Switchboard::open(me, 2, Box::new(Unix), Arc::new(self), watcher).unwrap();
        Rank { socket: Socket::new(board.clone(), 1, host.clone()).unwrap(), board, host }
    }
}

impl Rank {
    /// Receives as the engine does, sleeping whenever a last look finds nothing.
    fn receive(&mut self, count: usize) -> Vec<(Peer, u64, Vec<u8>)> {
        let mut recorder = Recorder::default();
        while recorder.messages.len() < count {
            let ticket = self.host.own_doorbell().arm();
            std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
            if !self.socket.poll(&mut recorder) {
                self.host.own_doorbell().sleep(ticket, Some(LIMIT));
                assert!(self.host.own_doorbell().has_rung(ticket), "nobody woke the receiver");
            }
        }
        recorder.messages.into_iter().map(|(from, header, payload)| (from, header[0], payload)).collect()
    }
}

pub(crate) fn unix_ends(size: u32) -> Vec<Socket> {
    let job = Job::new(size);
    (0..size).map(|rank| job.start(rank).socket).collect()
}

#[test]
fn two_that_dial_each_other_at_once_both_keep_their_order() {
    for _ in 0..20 {
        let (job, start) = (Job::new(2), std::sync::Barrier::new(2));
        let talk = |me: u32| {
            let mut rank = job.start(me);
            let link = rank.socket.connect(1 - me);
            start.wait();
            assert!((0..20).all(|number| try_send(&mut rank.socket, link, number, 9)));
            assert_eq!(
                rank.receive(20),
                (0..20).map(|number| (1 - me, number, pattern(number, 9))).collect::<Vec<_>>()
            );
        };
        std::thread::scope(|scope| [0, 1].map(|me| scope.spawn(move || talk(me))).map(|thread| thread.join().unwrap()));
    }
}

#[test]
fn a_peer_that_does_not_listen_yet_is_busy() {
    let job = Job::new(2);
    let mut early = job.start(0);
    let link = early.socket.connect(1);
    assert!(!try_send(&mut early.socket, link, 1, 5));
    let mut late = job.start(1);
    assert!(eventually(|| try_send(&mut early.socket, link, 2, 5)));
    assert_eq!(late.receive(1), [(0, 2, pattern(2, 5))]);
}

#[test]
fn what_was_taken_arrives_with_no_further_call() {
    let job = Job::new(2);
    let (mut sender, mut receiver) = (job.start(0), job.start(1));
    let link = sender.socket.connect(1);
    let taken = (0..).take_while(|&number| try_send(&mut sender.socket, link, number, MAX_PAYLOAD)).count();
    assert!(!sender.board.is_flushed());
    let expected: Vec<_> = (0..taken as u64).map(|number| (0, number, pattern(number, MAX_PAYLOAD))).collect();
    assert!(receiver.receive(taken) == expected);
    assert!(eventually(|| sender.board.is_flushed()));
}

#[test]
fn strangers_and_malformed_frames_are_dropped_while_the_rest_goes_on() {
    let job = Job::new(3);
    let (mut receiver, mut sender) = (job.start(0), job.start(1));
    let greeting =
        |job, lane, secret| Greeting { from: Process { job, rank: 2 }, lane: Some(lane) }.encode(secret).to_vec();
    let call = || UnixStream::from(Unix.dial(Process { job: job.id, rank: 0 }).unwrap());
    let _silent = call();
    let mut recorder = Recorder::default();
    for words in [
        vec![b'x'; 100],
        greeting(job.id, 1, [0, 1]),
        greeting(!job.id, 1, [0, 0]),
        greeting(job.id, 2, [0, 0]),
        [greeting(job.id, 1, [0, 0]), vec![0xff; 32]].concat(),
    ] {
        let mut stranger = call();
        stranger.write_all(&words).unwrap();
        assert!(eventually(|| {
            receiver.socket.poll(&mut recorder);
            !stranger.read(&mut [0]).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
        }));
    }
    assert!(recorder.messages.is_empty());
    let link = sender.socket.connect(0);
    assert!(try_send(&mut sender.socket, link, 7, 3));
    assert_eq!(receiver.receive(1), [(1, 7, pattern(7, 3))]);
}

#[test]
fn a_peer_that_goes_is_noticed_and_its_last_messages_arrive() {
    let job = Job::new(2);
    let (mut survivor, (gone, news)) = (job.start(0), mpsc::channel());
    survivor.board.when_gone(1, move || gone.send(()).unwrap());
    let mut leaver = job.start(1);
    let link = leaver.socket.connect(0);
    assert!(try_send(&mut leaver.socket, link, 4, 100));
    assert!(news.try_recv().is_err());
    drop(leaver);
    news.recv_timeout(LIMIT).unwrap();
    assert_eq!(survivor.receive(1), [(1, 4, pattern(4, 100))]);
    let link = survivor.socket.connect(1);
    assert!((0..100).all(|number| eventually(|| try_send(&mut survivor.socket, link, number, MAX_PAYLOAD))));
}

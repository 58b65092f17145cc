//! What is special to this transport. The conformance suite has the rest.
#![expect(unsafe_code)]

use rankwire_test_support::Headers;

use super::api::{CONSTANTS, FIELDS};
use super::context::networks_in;
use super::inbox::Inbox;
use super::pinning::is_writable;
use super::{Context, Ucx};
use crate::conformance::{Recorder, eventually, library_ends, try_send};
use crate::network::order::prefix;
use crate::network::{Event, NetworkTransport};
use crate::{Completion, Header, Link, RemoteMemory, Sent, Transport};

/// On the loopback interface, unless the environment says otherwise.
pub(crate) fn ucx_ends(ranks: u32) -> Option<Vec<Ucx>> {
    let find = |options| Context::find(&options);
    library_ends(ranks, [("UCX_TLS", "tcp"), ("UCX_NET_DEVICES", "lo")], find, Context::open)
}

#[test]
fn layouts_and_constants_are_the_headers() {
    let Some(headers) = Headers::find("ucx", &["ucp/api/ucp.h"]) else { return };
    let constants = CONSTANTS.iter().map(|(name, value)| format!("{name} == {value}"));
    let fields = FIELDS.iter().map(|&(structure, field, offset, size)| Headers::field(structure, field, offset, size));
    let enums = "sizeof(ucs_status_t) == 1 && sizeof(ucp_atomic_op_t) == sizeof(int)".to_owned();
    headers.assert(constants.chain(fields).chain([enums]));
}

#[test]
fn rdma_devices_hide_the_interfaces_for_tcp() {
    let line = |name| format!("#      resource 1  :  md 1  dev 1  flags -- {name}\n");
    let report = |names: &[&'static str]| {
        "#  md 0  :  component 1  tcp \n".to_owned() + &names.iter().copied().map(line).collect::<String>()
    };
    let card = networks_in(&report(&["tcp/lo", "rc_mlx5/mlx5_0:1", "self/memory"]));
    assert_eq!(card, Some((true, vec!["rc_mlx5/mlx5_0:1".into()])));
    assert_eq!(networks_in(&report(&["sysv/memory", "tcp/eth0"])), Some((false, vec!["tcp/eth0".into()])));
    assert_eq!(networks_in(&report(&["self/memory", "cma/memory"])), None);
}

#[test]
fn messages_that_overtake_or_come_between_polls_are_delivered_in_order() {
    let (mut inbox, mut messages, mut random) = (Inbox::new(3), Vec::new(), fastrand::Rng::with_seed(5));
    let mut recorder = |from, header: &Header, payload: &[u8]| messages.push((from, *header, payload.to_vec()));
    let mut arrivals: Vec<(u32, u32)> = (0..300).map(|count| (count % 3, count / 3)).collect();
    arrivals.chunks_mut(20).for_each(|some| random.shuffle(some));
    for (from, number) in arrivals {
        let prefix = prefix(from, number, [number.into(); 3]);
        if random.bool() {
            inbox.deliver_due(&mut recorder);
            inbox.take(&prefix, &[number as u8], Some(&mut recorder));
        } else {
            inbox.take(&prefix, &[number as u8], None);
        }
    }
    inbox.deliver_due(&mut recorder);
    for sender in 0..3 {
        let heard = messages.iter().filter(|message| message.0 == sender).cloned();
        assert!(heard.eq((0..100).map(|number| (sender, [number; 3], vec![number as u8]))));
    }
}

/// A sender, its link, and a receiver that has had one message by it.
fn connected_pair() -> Option<(Ucx, Link, Ucx)> {
    let [mut sender, mut receiver] = ucx_ends(2)?.try_into().ok()?;
    let (link, mut heard, mut has_sent) = (sender.connect(1), Recorder::default(), false);
    assert!(eventually(|| {
        has_sent = has_sent || try_send(&mut sender, link, 0, 0);
        sender.poll(&mut heard);
        receiver.poll(&mut heard);
        !heard.messages.is_empty()
    }));
    Some((sender, link, receiver))
}

#[test]
fn what_a_sender_that_may_close_has_sent_arrives_without_it() {
    for len in [3001, 7001] {
        let Some((mut sender, link, mut receiver)) = connected_pair() else { return };
        let (mut heard, mut sent) = (Recorder::default(), 0);
        let may_close = |sender: &mut Ucx| {
            (0..100).any(|_| {
                sender.poll(&mut Recorder::default());
                sender.may_close()
            })
        };
        // The receiver takes nothing, so this ends with a full socket.
        while try_send(&mut sender, link, sent as u64, len) && may_close(&mut sender) {
            sent += 1;
        }
        let arrived = eventually(|| {
            receiver.poll(&mut heard);
            heard.messages.len() >= sent
        });
        assert!(sent > 0 && arrived, "{} of {sent} messages have arrived", heard.messages.len());
    }
}

#[test]
fn a_sender_may_close_after_its_peer_has_gone() {
    let Some((mut sender, _, receiver)) = connected_pair() else { return };
    drop(receiver);
    assert!(eventually(|| {
        sender.poll(&mut Recorder::default());
        sender.may_close()
    }));
    assert_eq!(sender.next_event(), None);
}

#[test]
fn a_read_that_has_failed_is_not_complete() {
    let (mut theirs, mut ours) = ([7u8; 8], [0u8; 8]);
    let Some((mut origin, link, mut owner)) = connected_pair() else { return };
    // SAFETY: the bytes outlive the endpoints.
    let (_, key) = unsafe { owner.register((&mut theirs[..]).into()) }.unwrap();
    let remote = origin.import(1, &key).unwrap();
    drop(owner);
    assert!(eventually(|| {
        try_send(&mut origin, link, 0, 0);
        origin.poll(&mut Recorder::default());
        origin.has_failure()
    }));
    while origin.next_event().is_some() {}

    // SAFETY: as above.
    assert_eq!(unsafe { origin.read(remote, 0, (&mut ours[..]).into()) }, Sent::Done);
    assert!(!origin.flush(remote, 1, Completion::Local));
    assert!(eventually(|| origin.poll(&mut Recorder::default())));
    assert!(matches!(origin.next_event(), Some(Event::Failed { peer: Some(1), .. })));
}

#[test]
fn constant_data_is_told_from_what_can_be_registered() {
    static CONSTANT: [u8; 9000] = [7; 9000];
    let variable = CONSTANT.to_vec();
    assert!(!is_writable(&CONSTANT[1..]) && is_writable(&variable[1..]));
    assert_eq!(variable, CONSTANT);
}

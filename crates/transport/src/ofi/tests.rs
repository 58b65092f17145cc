//! What the conformance suite needs, and what only libfabric has to show.
//!
//! # Safety argument
//!
//! The memory that a case lends outlives its endpoints.
#![expect(unsafe_code)]

use std::ptr::NonNull;

use rankwire_test_support::Headers;

use super::provider::cache_size;
use super::{Ofi, Provider, abi, slots};
use crate::conformance::{Recorder, eventually, library_ends, try_send};
use crate::network::{Event, Loan, NetworkTransport, Options};
use crate::{Completion, RemoteMemory, Sent, Transport};

/// Endpoints of one process that all know each other, on the loopback interface unless the environment says otherwise.
pub(crate) fn ofi_ends(ranks: u32, tag_offload: bool) -> Option<Vec<Ofi>> {
    let find = |options| Provider::find(&Options { tag_offload: Some(tag_offload), ..options });
    library_ends(ranks, [("FI_PROVIDER", "tcp;ofi_rxm"), ("FI_TCP_IFACE", "lo")], find, Ofi::open)
}

#[test]
fn the_declarations_agree_with_the_real_headers() {
    let names = ["rdma/fabric.h", "rdma/fi_atomic.h", "rdma/fi_cm.h", "rdma/fi_errno.h", "rdma/fi_tagged.h"];
    let Some(headers) = Headers::find("libfabric", &names) else { return };
    let constants = abi::CONSTANTS.iter().map(|(name, value)| format!("{name} == {value}ull"));
    let fields = abi::FIELDS.iter().map(|&(structure, field, offset, size)| {
        Headers::field(&format!("struct {structure}"), field.trim_start_matches("r#"), offset, size)
    });
    let sizes = [
        ("fi_context2", slots::CONTEXT),
        ("fi_av_attr", size_of::<abi::AvAttr>()),
        ("fi_cq_attr", size_of::<abi::CqAttr>()),
        ("fi_cq_tagged_entry", size_of::<abi::CqEntry>()),
        ("fi_mr_attr", size_of::<abi::MrAttr>()),
        ("fi_msg", size_of::<abi::Message>()),
        ("fi_msg_tagged", size_of::<abi::TaggedMessage>()),
        ("fi_msg_rma", size_of::<abi::RmaMessage>()),
        ("fi_msg_atomic", size_of::<abi::AtomicMessage>()),
    ];
    let sizes = sizes.map(|(structure, size)| format!("sizeof(struct {structure}) == {size}"));
    headers.assert(constants.chain(fields).chain(sizes));
}

#[test]
fn a_peer_that_ends_with_messages_on_their_way_is_named() {
    let Some(mut ends) = ofi_ends(2, false) else { return };
    let (link, mut recorder) = (ends[0].connect(1), Recorder::default());
    let send = |end: &mut Ofi| end.send(link, [0; 3], slots::MAX_PAYLOAD, |_| ()) == Sent::Done;
    assert!(eventually(|| {
        ends.iter_mut().for_each(|end| _ = end.poll(&mut recorder));
        send(&mut ends[0])
    }));
    // The peer takes nothing more, so the buffers on the way fill up.
    while (0..100).any(|_| ends[0].poll(&mut recorder) | send(&mut ends[0])) {}
    ends.pop();
    let mut event = None;
    assert!(eventually(|| {
        ends[0].poll(&mut recorder);
        event = ends[0].next_event();
        event.is_some()
    }));
    assert!(matches!(event, Some(Event::Failed { peer: Some(1), .. })), "{event:?}");
    assert!(eventually(|| !ends[0].poll(&mut recorder) | ends[0].next_event().is_some() && ends[0].may_close()));
}

#[test]
fn advice_opens_a_connection_and_keeps_its_order() {
    let Some(mut ends) = ofi_ends(2, false) else { return };
    let (link, mut recorder) = (ends[0].connect(1), Recorder::default());
    (0..500).for_each(|number| assert_eq!(ends[0].advise(link, [number; 3]), Sent::Done));
    assert!(eventually(|| {
        ends.iter_mut().for_each(|end| _ = end.poll(&mut recorder));
        recorder.messages.len() == 500
    }));
    assert!(recorder.messages.into_iter().eq((0..500).map(|number| (0, [number; 3], Vec::new()))));
}

#[test]
fn advice_to_a_peer_that_has_left_neither_fails_nor_delays_nor_loses_its_messages() {
    let Some(mut ends) = ofi_ends(2, false) else { return };
    let (to_first, to_second, mut recorder) = (ends[1].connect(0), ends[0].connect(1), Recorder::default());
    assert!(eventually(|| {
        ends.iter_mut().for_each(|end| _ = end.poll(&mut recorder));
        try_send(&mut ends[1], to_first, 0, 0)
    }));
    // More than a poll takes, and few enough for the kernel's buffers.
    for number in 1..200 {
        assert!(eventually(|| {
            ends[1].poll(&mut recorder);
            try_send(&mut ends[1], to_first, number, 100)
        }));
    }
    assert!(eventually(|| !ends[1].poll(&mut recorder) && ends[1].may_close()));
    // The kernel holds most of them until a delayed acknowledgement comes, and a reset before that would lose them.
    std::thread::sleep(std::time::Duration::from_secs(1));
    ends.pop();
    let mut polls = 0..;
    assert!(
        eventually(|| {
            assert_eq!(ends[0].advise(to_second, [0; 3]), Sent::Done);
            ends[0].poll(&mut recorder);
            assert_eq!((ends[0].next_event(), ends[0].may_close()), (None, true));
            polls.next() > Some(1000) && recorder.messages.len() == 200
        }),
        "{}",
        recorder.messages.len()
    );
}

#[test]
fn a_transfer_that_cannot_start_is_not_complete_before_its_failure_is_known() {
    let (mut memory, mut into) = ([1u8; 8], [0u8; 8]);
    let Some(mut ends) = ofi_ends(2, false) else { return };
    // SAFETY: see the module's argument.
    let (_, key) = unsafe { ends[1].register(NonNull::from(&mut memory[..])) }.unwrap();
    let (link, remote) = (ends[0].connect(1), ends[0].import(1, &key).unwrap());
    ends[0].ways[link.0 as usize].untold_failure = Some(libc::ENOMEM);
    // SAFETY: see the module's argument.
    unsafe {
        assert_eq!(ends[0].pull(link, &key, 0, Loan::new(into.as_mut_ptr(), into.len()), 7), Sent::Posted);
        assert_eq!(ends[0].read(remote, 0, NonNull::from(&mut into[..])), Sent::Done);
    }
    assert!(!ends[0].flush(remote, 1, Completion::Local));
    assert!(matches!(ends[0].next_event(), Some(Event::Failed { peer: Some(1), .. })));
    assert_eq!(ends[0].next_event(), Some(Event::Finished(7)));
    assert!(ends[0].flush(remote, 1, Completion::Local));
}

#[test]
fn the_registration_budget_is_split_among_ranks_and_lanes() {
    let options = Options { me: 0, ranks: 64, ranks_on_host: 4, endpoints: 8, tag_offload: None, gpudirect: false };
    let sizes = [None, Some(1 << 40), Some(8 << 20), Some(0)].map(|pinnable| cache_size(&options, 64 << 30, pinnable));
    assert_eq!(sizes, [1 << 30, 1 << 30, 512 << 10, 1]);
}

use super::*;
use crate::ErrorClass;

fn group(peers: &[u32]) -> Group {
    peers.iter().copied().map(PeerId).collect()
}

fn members(group: &Group) -> Vec<u32> {
    group.peers().map(|peer| peer.0).collect()
}

#[test]
fn evenly_spaced_peers_need_no_list() {
    for peers in [&[][..], &[7], &[2, 3, 4], &[1, 4, 7, 10], &[9, 6, 3, 0]] {
        assert!(group(peers).list.is_none(), "{peers:?}");
    }
    assert!(group(&[1, 2, 4]).list.is_some());
}

#[test]
fn ranks_and_peers_are_inverse() {
    for peers in [&[][..], &[7], &[1, 4, 7, 10], &[9, 6, 3, 0], &[5, 0, 11, 2], &[0, u32::MAX]] {
        let group = group(peers);
        assert_eq!(members(&group), peers);
        for peer in (0..15).chain([u32::MAX]) {
            let expected = peers.iter().position(|&member| member == peer).map(|rank| rank as u32);
            assert_eq!(group.rank_of(PeerId(peer)), expected, "peer {peer} in {peers:?}");
        }
    }
}

#[test]
fn selections_keep_the_standards_order() {
    let all = Group::range(PeerId(10), 8);
    assert_eq!(members(&all.include(&[5, 0, 2]).unwrap()), [15, 10, 12]);
    assert_eq!(members(&all.exclude(&[5, 0, 2]).unwrap()), [11, 13, 14, 16, 17]);
    assert_eq!(members(&all.include_ranges(&[[7, 2, -2], [0, 0, 9]]).unwrap()), [17, 15, 13, 10]);
    assert_eq!(members(&all.exclude_ranges(&[[0, 8, 3]]).unwrap()), [11, 12, 14, 15, 17]);
}

#[test]
fn bad_selections_have_the_standards_classes() {
    let all = Group::range(PeerId(0), 4);
    let class = |result: Result<Group>| result.unwrap_err().class();
    assert_eq!(class(all.include(&[4])), ErrorClass::Rank);
    assert_eq!(class(all.exclude(&[-1])), ErrorClass::Rank);
    assert_eq!(class(all.include(&[1, 1])), ErrorClass::Rank);
    assert_eq!(class(all.include_ranges(&[[0, i32::MAX, 1]])), ErrorClass::Rank);
    assert_eq!(class(all.include_ranges(&[[0, 3, 0]])), ErrorClass::Arg);
    assert_eq!(class(all.exclude_ranges(&[[0, 3, -1]])), ErrorClass::Arg);
}

#[test]
fn set_operations_follow_the_first_group() {
    let (left, right) = (group(&[4, 1, 3]), group(&[3, 9, 4, 0]));
    assert_eq!(members(&left.union(&right)), [4, 1, 3, 9, 0]);
    assert_eq!(members(&left.intersection(&right)), [4, 3]);
    assert_eq!(members(&left.difference(&right)), [1]);
    assert_eq!(left.translate(0, &right), Ok(Some(2)));
    assert_eq!(left.translate(1, &right), Ok(None));
    assert_eq!(left.compare(&group(&[4, 1, 3])), Similarity::Identical);
    assert_eq!(left.compare(&group(&[1, 3, 4])), Similarity::Similar);
    assert_eq!(left.compare(&group(&[1, 3, 5])), Similarity::Unequal);
}

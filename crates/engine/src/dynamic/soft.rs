//! The info key `soft`: the numbers of processes that would do, such as `1:4,8:64:8`.

use crate::{Result, fail};

/// The most processes that `text` allows, up to `most`. A crowded host is no reason to start fewer.
pub(super) fn choose(text: &str, most: u32) -> Result<u32> {
    let Some(triplets) = text.split(',').map(Triplet::parse).collect::<Option<Vec<_>>>() else {
        fail!(InfoValue, "soft is \"{text}\", but it must be a list such as 2, 1:4 or 2:16:2, with commas between");
    };
    let is_allowed = |&count: &u32| triplets.iter().any(|triplet| triplet.contains(count.into()));
    match (0..=most).rev().find(is_allowed) {
        Some(count) => Ok(count),
        None => fail!(Spawn, "soft is \"{text}\", which allows no number of processes from 0 to {most}"),
    }
}

struct Triplet {
    first: i64,
    last: i64,
    step: i64,
}

impl Triplet {
    fn parse(text: &str) -> Option<Self> {
        let numbers = text.split(':').map(|number| number.trim().parse::<i32>().ok().map(i64::from));
        match numbers.collect::<Option<Vec<_>>>()?[..] {
            [only] => Some(Self { first: only, last: only, step: 1 }),
            [first, last] => Some(Self { first, last, step: 1 }),
            [first, last, step] if step != 0 => Some(Self { first, last, step }),
            _ => None,
        }
    }

    fn contains(&self, count: i64) -> bool {
        let (low, high) = if self.step > 0 { (self.first, self.last) } else { (self.last, self.first) };
        (low..=high).contains(&count) && (count - self.first) % self.step == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorClass;

    #[test]
    fn the_largest_count_allowed_wins() {
        for (text, most, count) in
            [("0:9", 5, 5), ("2:10:2, 7", 9, 8), ("10:1:-3", 9, 7), ("0,4,8", 7, 4), ("-3:0,99", 8, 0)]
        {
            assert_eq!(choose(text, most), Ok(count), "{text}");
        }
    }

    #[test]
    fn nonsense_and_an_empty_set_are_errors() {
        for text in ["", "a", "1:2:0", "1:2:3:4", "1,,2"] {
            assert_eq!(choose(text, 4).unwrap_err().class(), ErrorClass::InfoValue);
        }
        assert_eq!(choose("5:9", 4).unwrap_err().class(), ErrorClass::Spawn);
    }
}

//! Choosing the shape of a grid.

use crate::{Result, fail};

/// Replaces the zeros in `dims` by falling sizes, as close to each other as they can be, so that the grid has `ranks`.
pub fn dims_create(ranks: i32, dims: &mut [i32]) -> Result<()> {
    if ranks <= 0 {
        fail!(Arg, "a grid cannot have {ranks} ranks: it needs at least 1");
    }
    if let Some(size) = dims.iter().find(|&&size| size < 0) {
        fail!(Dims, "a dimension has size {size}, but must be positive, or 0 to be chosen");
    }
    let fixed = dims.iter().filter(|&&size| size > 0).try_fold(1, |product: i32, &size| product.checked_mul(size));
    let free = dims.iter().filter(|&&size| size == 0).count();
    let rest = match fixed {
        Some(fixed) if ranks % fixed == 0 && (free > 0 || fixed == ranks) => (ranks / fixed) as u32,
        _ => fail!(Dims, "no grid of the shape {dims:?} has {ranks} ranks"),
    };
    // A number below 2^31 has fewer than 32 factors above 1, so the dimensions after those have size 1.
    let mut factors = balanced_factors(rest, free.min(32)).into_iter();
    for size in dims.iter_mut().filter(|size| **size == 0) {
        *size = factors.next().unwrap_or(1) as i32;
    }
    Ok(())
}

/// `count` falling factors of `product` with the least spread. Of equal spreads, the one whose last are greatest.
fn balanced_factors(product: u32, count: usize) -> Vec<u32> {
    let small = (1..=product.isqrt()).filter(|&divisor| product.is_multiple_of(divisor));
    let mut divisors: Vec<u32> = small.flat_map(|divisor| [divisor, product / divisor]).collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut search = Search { divisors: &divisors, chosen: Vec::new(), best: Vec::new(), best_spread: u32::MAX };
    search.extend(product, count as u32);
    search.best
}

/// Branch and bound over falling sequences of divisors, in lexicographic order.
struct Search<'a> {
    divisors: &'a [u32],
    chosen: Vec<u32>,
    best: Vec<u32>,
    best_spread: u32,
}

impl Search<'_> {
    fn extend(&mut self, rest: u32, slots: u32) {
        if slots == 0 {
            if let [largest, .., smallest] | [largest @ smallest] = self.chosen[..]
                && (largest - smallest < self.best_spread || self.chosen.iter().rev().gt(self.best.iter().rev()))
            {
                self.best_spread = largest - smallest;
                self.best.clone_from(&self.chosen);
            }
            return;
        }
        let reaches = |factor: u32, slots: u32, product: u32| factor.saturating_pow(slots) >= product;
        let limit = self.chosen.last().map_or(rest, |&previous| previous.min(rest));
        let start = self.divisors.partition_point(|&factor| !reaches(factor, slots, rest));
        for &factor in self.divisors[start..].iter().take_while(|&&factor| factor <= limit) {
            // Every later factor must be at least `floor` to equal the best so far; a larger `factor` only makes it harder.
            let floor = self.chosen.first().unwrap_or(&factor).saturating_sub(self.best_spread);
            if reaches(floor, slots - 1, rest / factor + 1) {
                break;
            }
            if factor >= floor && rest.is_multiple_of(factor) {
                self.chosen.push(factor);
                self.extend(rest / factor, slots - 1);
                self.chosen.pop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorClass;

    fn shape<const N: usize>(ranks: i32, mut dims: [i32; N]) -> Result<[i32; N], ErrorClass> {
        dims_create(ranks, &mut dims).map(|()| dims).map_err(|error| error.class())
    }

    #[test]
    fn fixed_sizes_stay() {
        assert_eq!(shape(6, [0, 3, 0]), Ok([2, 3, 1]));
        assert_eq!(shape(1, []), Ok([]));
        assert_eq!(shape(7, [0, 3, 0]), Err(ErrorClass::Dims));
        assert_eq!(shape(8, [2, 2]), Err(ErrorClass::Dims));
    }

    #[test]
    fn large_numbers_are_balanced() {
        assert_eq!(shape(i32::MAX, [0; 3]), Ok([i32::MAX, 1, 1]));
        assert_eq!(shape(1 << 30, [0; 4]), Ok([256, 256, 128, 128]));
        assert_eq!(shape(2_095_133_040, [0; 40]).unwrap()[..6], [19, 17, 13, 11, 7, 5]);
    }

    #[test]
    fn three_dimensions_match_an_exhaustive_search() {
        for ranks in (1..200).chain([5040, 6240]) {
            let pairs = (1..=ranks).filter(|a| ranks % a == 0).flat_map(|a| (1..=a).map(move |b| (a, b)));
            let shapes = pairs.map(|(a, b)| [a, b, ranks / a / b]).filter(|[a, b, c]| a * b * c == ranks && b >= c);
            assert_eq!(shape(ranks, [0; 3]).ok(), shapes.min_by_key(|[a, _, c]| (a - c, -c)));
        }
    }
}

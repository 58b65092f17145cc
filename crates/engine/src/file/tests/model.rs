//! Random views of a file of `int`s, each with the list of the places that it stands for.

use fastrand::Rng;
use rankwire_datatype::Datatype;

use super::support::INT;
use crate::file::Representation;
use crate::file::view::View;

/// Everything is counted in `int`s.
#[derive(Clone, Debug)]
pub struct Model {
    displacement: usize,
    filetype: Datatype,
    places: Vec<usize>,
    extent: usize,
}

impl Model {
    /// With `overlap`, as only a reader may have it.
    pub fn random(random: &mut Rng, overlap: bool) -> Self {
        let mut model = Self { displacement: random.usize(..40), filetype: INT.clone(), places: vec![0], extent: 1 };
        for _ in 0..random.u32(..4) {
            model = model.wrapped(random);
        }
        if overlap { model.arranged(&[0, 0], 1, Datatype::vector(2, 1, 0, &model.filetype).unwrap()) } else { model }
    }

    fn wrapped(&self, random: &mut Rng) -> Self {
        let (count, longest) = (random.usize(1..6), if random.u32(..8) == 0 { 40 } else { 4 });
        let (mut lens, mut starts, mut end) = (Vec::new(), Vec::new(), 0);
        let regular = random.bool().then(|| (random.usize(..4), random.usize(1..longest)));
        for _ in 0..count {
            let (gap, len) = regular.unwrap_or_else(|| (random.usize(..4), random.usize(1..longest)));
            starts.push((end + gap) as isize);
            lens.push(len);
            end += gap + len;
        }
        let copies: Vec<_> =
            starts.iter().zip(&lens).flat_map(|(&start, &len)| start as usize..start as usize + len).collect();
        let extent = end + if random.u32(..10) == 0 { 300 } else { random.usize(..3) };
        self.arranged(&copies, extent, Datatype::indexed(&lens, &starts, &self.filetype).unwrap())
    }

    /// `filetype` has this one at each of `copies`. Those and `extent` count in this one's extents.
    fn arranged(&self, copies: &[usize], extent: usize, filetype: Datatype) -> Self {
        let places = copies.iter().flat_map(|copy| self.places.iter().map(move |place| copy * self.extent + place));
        let extent = (extent * self.extent).max(1);
        let filetype = Datatype::resized(0, 4 * extent as isize, &filetype).unwrap();
        Self { displacement: self.displacement, filetype, places: places.collect(), extent }
    }

    pub fn place(&self, index: usize) -> usize {
        self.displacement + index / self.places.len() * self.extent + self.places[index % self.places.len()]
    }

    /// `None` if the displacements decrease.
    pub fn view(&self, representation: Representation) -> Option<View> {
        View::new(4 * self.displacement as u64, INT, &self.filetype, representation, false).ok()
    }
}

//! Sizes and bounds.

use std::cmp::{self, Ordering};

use super::compose::{Composer, Result, plus, times};
use super::{Contents, Datatype};
use crate::named::Format;
use crate::{Named, TypeError};

/// What decides a bound. Each outranks those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Nothing,
    Data,
    /// `MPI_LB`, `MPI_UB`, or resizing.
    Marker,
}

#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub(super) at: isize,
    cause: Cause,
}

impl Bound {
    const NONE: Self = Self { at: 0, cause: Cause::Nothing };

    fn shifted(self, bytes: isize) -> Result<Self> {
        Ok(if self.cause == Cause::Nothing { self } else { Self { at: plus(self.at, bytes)?, ..self } })
    }

    fn outermost(self, other: Self, pick: fn(isize, isize) -> isize) -> Self {
        match self.cause.cmp(&other.cause) {
            Ordering::Less => other,
            Ordering::Equal => Self { at: pick(self.at, other.at), ..self },
            Ordering::Greater => self,
        }
    }
}

/// Everything about a type map that takes constant space. Its sizes and extents all fit in an `isize`.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) size: usize,
    pub(super) lower: Bound,
    pub(super) upper: Bound,
    /// Both true bounds are 0 when there is no data.
    pub(super) true_lower: isize,
    pub(super) true_upper: isize,
    pub(super) made_of: Option<Named>,
    pub(super) basic_elements: usize,
    pub(super) external32_size: usize,
    pub(super) alignment: usize,
}

impl Shape {
    const EMPTY: Self = Self {
        size: 0,
        lower: Bound::NONE,
        upper: Bound::NONE,
        true_lower: 0,
        true_upper: 0,
        made_of: None,
        basic_elements: 0,
        external32_size: 0,
        alignment: 1,
    };

    #[inline]
    pub(super) fn named(named: Named) -> &'static Self {
        static SHAPES: [Shape; Named::ALL.len()] = {
            let (mut shapes, mut i) = ([Shape::EMPTY; Named::ALL.len()], 0);
            while i < shapes.len() {
                shapes[i] = Shape::of_named(Named::ALL[i]);
                i += 1;
            }
            shapes
        };
        &SHAPES[named as usize]
    }

    const fn of_named(named: Named) -> Self {
        let marker = Bound { at: 0, cause: Cause::Marker };
        let (end, basic_elements) = match (named, named.pair()) {
            (Named::Lb, _) => return Self { lower: marker, ..Self::EMPTY },
            (Named::Ub, _) => return Self { upper: marker, ..Self::EMPTY },
            (_, Some((value, index))) => (Format::index_offset(value, index) + index.size(), 2),
            (_, None) => (named.size(), 1),
        };
        let alignment = named.format().alignment();
        Self {
            size: named.size(),
            lower: Bound { at: 0, cause: Cause::Data },
            upper: Bound { at: end.next_multiple_of(alignment) as isize, cause: Cause::Data },
            true_lower: 0,
            true_upper: end as isize,
            made_of: Some(named),
            basic_elements,
            external32_size: named.external32_size(),
            alignment,
        }
    }

    pub(super) fn of(contents: &Contents) -> Result<Self> {
        let mut shape = Measure.compose(contents)?;
        let extent = shape.checked_extent()?;
        // The standard's epsilon: an extent that no marker ends is padded as a C struct's is.
        if shape.upper.cause == Cause::Data && extent > 0 {
            let padding = (-extent).rem_euclid(shape.alignment as isize);
            shape.upper = shape.upper.shifted(padding)?;
            shape.checked_extent()?;
        }
        Ok(shape)
    }

    fn checked_extent(&self) -> Result<isize> {
        self.true_upper
            .checked_sub(self.true_lower)
            .and(self.upper.at.checked_sub(self.lower.at))
            .ok_or(TypeError::Overflow)
    }

    /// The bounds of copies at every displacement from `lowest` to `highest`.
    fn spread(mut self, lowest: isize, highest: isize) -> Result<Self> {
        (self.lower, self.upper) = (self.lower.shifted(lowest)?, self.upper.shifted(highest)?);
        if self.size > 0 {
            (self.true_lower, self.true_upper) = (plus(self.true_lower, lowest)?, plus(self.true_upper, highest)?);
        }
        Ok(self)
    }

    fn followed_by(self, next: Self) -> Result<Self> {
        let (lower, upper) = (self.lower.outermost(next.lower, cmp::min), self.upper.outermost(next.upper, cmp::max));
        Ok(match (self.size, next.size) {
            (_, 0) => Self { lower, upper, ..self },
            (0, _) => Self { lower, upper, ..next },
            _ => Self {
                size: plus(self.size as isize, next.size as isize)? as usize,
                lower,
                upper,
                true_lower: self.true_lower.min(next.true_lower),
                true_upper: self.true_upper.max(next.true_upper),
                made_of: self.made_of.filter(|_| self.made_of == next.made_of),
                basic_elements: self.basic_elements + next.basic_elements,
                external32_size: self.external32_size + next.external32_size,
                alignment: self.alignment.max(next.alignment),
            },
        })
    }
}

struct Measure;

impl Composer for Measure {
    type Part = Shape;

    fn element(&mut self, element: &Datatype) -> Shape {
        *element.shape()
    }

    fn repeat(&mut self, part: Shape, count: usize, stride: isize) -> Result<Shape> {
        if count == 0 {
            return Ok(Shape::EMPTY);
        }
        let last = times(count - 1, stride)?;
        Ok(Shape {
            size: times(count, part.size as isize)? as usize,
            // Neither of these is larger than the size.
            basic_elements: count * part.basic_elements,
            external32_size: count * part.external32_size,
            ..part.spread(last.min(0), last.max(0))?
        })
    }

    fn join(
        &mut self,
        count: usize,
        mut member: impl FnMut(&mut Self, usize) -> Result<(isize, Shape)>,
    ) -> Result<Shape> {
        (0..count).try_fold(Shape::EMPTY, |joined, i| {
            let (displacement, part) = member(self, i)?;
            joined.followed_by(part.spread(displacement, displacement)?)
        })
    }

    fn resize(&mut self, part: Shape, lower_bound: isize, extent: isize) -> Result<Shape> {
        let lower = Bound { at: lower_bound, cause: Cause::Marker };
        Ok(Shape { lower, upper: lower.shifted(extent)?, ..part })
    }
}

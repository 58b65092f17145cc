//! The sequence of basic elements in a type, without their displacements.

use super::{Contents, Datatype};
use crate::Named;

impl Datatype {
    /// The basic elements in one element. A pair has two.
    pub fn basic_elements(&self) -> usize {
        self.shape().basic_elements
    }

    /// `MPI_Get_elements`: the basic elements in the first `bytes` packed bytes of an array of this type. `None` if
    /// those end inside one.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        self.convert_prefix(bytes, Self::size, Self::basic_elements)
    }

    /// `MPI_Status_set_elements`: the packed bytes of the first `elements` basic elements of an array of this type.
    /// `None` if they overflow, or if the type has none to count.
    pub fn bytes_in(&self, elements: usize) -> Option<usize> {
        self.convert_prefix(elements, Self::basic_elements, Self::size)
    }

    /// Measures by `to` the prefix that measures `amount` by `from`.
    fn convert_prefix(&self, mut amount: usize, from: fn(&Self) -> usize, to: fn(&Self) -> usize) -> Option<usize> {
        let (mut datatype, mut total) = (self, 0usize);
        while amount > 0 {
            let whole = amount.checked_div(from(datatype))?;
            total = total.checked_add(whole.checked_mul(to(datatype))?)?;
            amount -= whole * from(datatype);
            // What is left ends inside one run: pass those before it, and descend into that one.
            let mut index = 0;
            while amount > 0 {
                let (count, element) = datatype.run(index)?;
                if amount < count * from(element) {
                    datatype = element;
                    break;
                }
                amount -= count * from(element);
                total = total.checked_add(count * to(element))?;
                index += 1;
            }
        }
        Some(total)
    }

    /// One level of the signature, as runs of equal elements. A basic type has none.
    fn run(&self, index: usize) -> Option<(usize, &Self)> {
        let element = match (self.contents(), self.made_of()) {
            (None, named) => {
                let (value, second) = named?.pair()?;
                return Some((1, Self::named(*[value, second].get(index)?)));
            }
            (Some(_), Some(named)) => Self::named(named),
            (Some(Contents::Struct { block_lens, types, .. }), None) => {
                return Some((*block_lens.get(index)?, &types[index]));
            }
            (Some(contents), None) => contents.types().first()?,
        };
        (index == 0).then_some((self.size().checked_div(element.size())?, element))
    }

    /// Calls `visit` with each run of equal basic elements in `count` elements, in packed order.
    pub fn for_each_basic_run(&self, count: usize, mut visit: impl FnMut(Named, usize)) {
        struct Level<'a> {
            datatype: &'a Datatype,
            /// The elements left, counting the one whose run `index` comes next.
            count: usize,
            index: usize,
        }
        let mut levels = vec![Level { datatype: self, count, index: 0 }];
        while let Some(level) = levels.last_mut() {
            let Level { datatype, count, index } = *level;
            if count == 0 || datatype.size() == 0 {
                levels.pop();
            } else if let Some(named) = datatype.made_of().filter(|named| named.pair().is_none()) {
                visit(named, count * datatype.basic_elements());
                levels.pop();
            } else if let Some((count, datatype)) = datatype.run(index) {
                level.index += 1;
                levels.push(Level { datatype, count, index: 0 });
            } else {
                (level.count, level.index) = (count - 1, 0);
            }
        }
    }
}

//! Building a datatype again, over other predefined types.

use std::collections::HashMap;

use super::{Contents, Datatype};
use crate::TypeError;

impl Datatype {
    /// The same constructors over what `replace` gives for each predefined type. Fortran's chosen kinds count as those.
    /// A part that is used many times is rebuilt once.
    pub fn map_predefined<E: From<TypeError>>(
        &self,
        mut replace: impl FnMut(&Self) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let identity = |datatype: &Self| (datatype.as_named(), datatype.contents().map(std::ptr::from_ref));
        let mut rebuilt: HashMap<_, Self> = HashMap::new();
        let mut pending = vec![self];
        while let Some(&next) = pending.last() {
            if rebuilt.contains_key(&identity(next)) {
                pending.pop();
                continue;
            }
            let (parts, waiting) = (next.contents().map_or(&[][..], Contents::types), pending.len());
            pending.extend(parts.iter().filter(|part| !rebuilt.contains_key(&identity(part))));
            if pending.len() > waiting {
                continue;
            }
            let new = match next.contents() {
                None | Some(Contents::F90Real { .. } | Contents::F90Complex { .. } | Contents::F90Integer { .. }) => {
                    replace(next)?
                }
                Some(contents) => {
                    let mut contents = contents.clone();
                    contents.types_mut().iter_mut().for_each(|part| *part = rebuilt[&identity(part)].clone());
                    Self::derive(contents)?
                }
            };
            rebuilt.insert(identity(next), new);
        }
        Ok(rebuilt[&identity(self)].clone())
    }
}

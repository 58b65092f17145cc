//! Algorithms forced by `RANKWIRE_COLLECTIVES`.

use crate::{Result, fail};

/// The operations that have more than one algorithm, in the order of [`MENU`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Barrier,
    Bcast,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    Reduce,
    Allreduce,
    ReduceScatter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Algorithm {
    Linear,
    Tree,
    Dissemination,
    ScatterAllgather,
    Doubling,
    Halving,
    Bruck,
    Ring,
    Pairwise,
    Flat,
    TwoLevel,
    Sliced,
}

use Algorithm::*;

pub(super) const MENU: [(&str, &[Algorithm]); 9] = [
    ("barrier", &[Dissemination, Flat, TwoLevel]),
    ("bcast", &[Tree, ScatterAllgather, Flat]),
    ("gather", &[Linear, Tree]),
    ("scatter", &[Linear, Tree]),
    ("allgather", &[Bruck, Ring, Flat]),
    ("alltoall", &[Bruck, Pairwise, Flat]),
    ("reduce", &[Tree, Halving, Flat, Sliced]),
    ("allreduce", &[Tree, Doubling, Halving, Flat, TwoLevel, Sliced]),
    ("reduce_scatter", &[Tree, Halving]),
];

impl Algorithm {
    pub fn name(self) -> &'static str {
        match self {
            Linear => "linear",
            Tree => "tree",
            Dissemination => "dissemination",
            ScatterAllgather => "scatter_allgather",
            Doubling => "doubling",
            Halving => "halving",
            Bruck => "bruck",
            Ring => "ring",
            Pairwise => "pairwise",
            Flat => "flat",
            TwoLevel => "two_level",
            Sliced => "sliced",
        }
    }

    /// Whether it works by messages, rather than on a host's board.
    #[inline]
    pub fn uses_messages(self) -> bool {
        !matches!(self, Flat | TwoLevel | Sliced)
    }
}

/// For each family, the algorithm to use wherever its preconditions hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tuning([Option<Algorithm>; MENU.len()]);

impl Tuning {
    /// Reads pairs of an operation's name and an algorithm's.
    pub fn new(choices: &[(String, String)]) -> Result<Self> {
        let mut tuning = Self::default();
        for (operation, name) in choices {
            let Some(family) = MENU.iter().position(|(known, _)| known == operation) else {
                let known = MENU.map(|(known, _)| known).join(", ");
                fail!(Arg, "RANKWIRE_COLLECTIVES names the operation \"{operation}\", but the choices are {known}");
            };
            let algorithms = MENU[family].1.iter().copied();
            let Some(algorithm) = algorithms.clone().find(|algorithm| algorithm.name() == name) else {
                let known = algorithms.map(Algorithm::name).collect::<Vec<_>>().join(", ");
                fail!(Arg, "RANKWIRE_COLLECTIVES asks for \"{name}\", but the algorithms for {operation} are {known}");
            };
            tuning.0[family] = Some(algorithm);
        }
        Ok(tuning)
    }

    #[inline]
    pub fn forced(&self, family: Family) -> Option<Algorithm> {
        self.0[family as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(operation: &str, algorithm: &str) -> Result<Tuning> {
        Tuning::new(&[(operation.into(), algorithm.into())])
    }

    #[test]
    fn a_choice_applies_to_its_family_alone() {
        let tuning = parse("reduce_scatter", "halving").unwrap();
        assert_eq!(tuning.forced(Family::ReduceScatter), Some(Halving));
        assert_eq!(tuning.forced(Family::Reduce), None);
    }

    #[test]
    fn an_unknown_name_lists_the_known_ones() {
        assert!(parse("bcast", "ring").unwrap_err().to_string().ends_with("bcast are tree, scatter_allgather, flat"));
        assert!(parse("broadcast", "tree").unwrap_err().to_string().contains("barrier, bcast"));
    }
}

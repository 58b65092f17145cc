//! Which routine serves each operation and type. Types with the same representation share their routines.

use super::loops::{Routine, portable, scalar, take_left, take_right, wide};
use super::rules::{self, Brain, Complex, Half, Located, Rule};
use super::{Kernel, Op};
use crate::Named;
use crate::named::{Float, Format, Int};

type Table = [[Option<Kernel>; Op::ALL.len()]; Named::ALL.len()];

pub(super) static PORTABLE: Table = table::<false>();

#[inline]
pub(super) fn for_this_processor() -> &'static Table {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        static AVX2: Table = table::<true>();
        return &AVX2;
    }
    &PORTABLE
}

/// Declares routines that `wide_floats.c` defines.
macro_rules! foreign {
    ($($name:ident)+) => {
        unsafe extern "C" {
            $(fn $name(out: *mut u8, left: *const u8, right: *const u8, len: usize);)+
        }
    };
}

foreign! {
    rankwire_extended_sum rankwire_extended_prod rankwire_extended_min rankwire_extended_max
    rankwire_extended_complex_prod rankwire_extended_minloc rankwire_extended_maxloc
    rankwire_extended_land rankwire_extended_lor rankwire_extended_lxor
    rankwire_quad_sum rankwire_quad_prod rankwire_quad_min rankwire_quad_max rankwire_quad_complex_prod
}

const fn table<const WIDE: bool>() -> Table {
    let mut table = [[None; Op::ALL.len()]; Named::ALL.len()];
    let mut i = 0;
    while i < Named::ALL.len() * Op::ALL.len() {
        let (named, op) = (Named::ALL[i / Op::ALL.len()], Op::ALL[i % Op::ALL.len()]);
        if let Some(routine) = routine::<WIDE>(op, named) {
            table[named as usize][op as usize] = Some(Kernel::new(routine, op, named));
        }
        i += 1;
    }
    table
}

const fn routine<const WIDE: bool>(op: Op, named: Named) -> Option<Routine> {
    use Format::{Byte, Integer, Logical, Pair, Real};
    Some(match (op, named.format()) {
        (Op::Replace, _) => take_right,
        (Op::NoOp, _) => take_left,
        (Op::Sum, Integer(int)) => by_width::<WIDE, rules::Sum>(int),
        (Op::Prod, Integer(int)) => by_width::<WIDE, rules::Prod>(int),
        (Op::Min, Integer(int)) => by_width_and_sign::<WIDE, rules::Min>(int),
        (Op::Max, Integer(int)) => by_width_and_sign::<WIDE, rules::Max>(int),
        (Op::Land, Integer(int) | Logical(int)) => by_width::<WIDE, rules::Land>(int),
        (Op::Lor, Integer(int) | Logical(int)) => by_width::<WIDE, rules::Lor>(int),
        (Op::Lxor, Integer(int) | Logical(int)) => by_width::<WIDE, rules::Lxor>(int),
        (Op::Land, Real(float)) => return truth::<rules::Land>(float, rankwire_extended_land),
        (Op::Lor, Real(float)) => return truth::<rules::Lor>(float, rankwire_extended_lor),
        (Op::Lxor, Real(float)) => return truth::<rules::Lxor>(float, rankwire_extended_lxor),
        (Op::Band, Integer(_) | Byte) => vector::<WIDE, u8, rules::Band>(),
        (Op::Bor, Integer(_) | Byte) => vector::<WIDE, u8, rules::Bor>(),
        (Op::Bxor, Integer(_) | Byte) => vector::<WIDE, u8, rules::Bxor>(),
        (Op::Sum, Real(float) | Format::Complex(float)) => {
            real::<WIDE, rules::Sum>(float, rankwire_extended_sum, rankwire_quad_sum)
        }
        (Op::Prod, Real(float)) => real::<WIDE, rules::Prod>(float, rankwire_extended_prod, rankwire_quad_prod),
        (Op::Min, Real(float)) => real::<WIDE, rules::Min>(float, rankwire_extended_min, rankwire_quad_min),
        (Op::Max, Real(float)) => real::<WIDE, rules::Max>(float, rankwire_extended_max, rankwire_quad_max),
        (Op::Prod, Format::Complex(float)) => match float {
            Float::F16 => scalar::<Complex<Half>, rules::Prod>,
            Float::F32 => vector::<WIDE, Complex<f32>, rules::Prod>(),
            Float::F64 => vector::<WIDE, Complex<f64>, rules::Prod>(),
            Float::Extended => rankwire_extended_complex_prod,
            Float::F128 => rankwire_quad_complex_prod,
            Float::Bf16 => return None,
        },
        (Op::MinLoc, Pair(..)) => return located::<rules::MinLoc>(named, rankwire_extended_minloc),
        (Op::MaxLoc, Pair(..)) => return located::<rules::MaxLoc>(named, rankwire_extended_maxloc),
        _ => return None,
    })
}

const fn vector<const WIDE: bool, T: Copy, R: Rule<T>>() -> Routine {
    if WIDE { wide::<T, R> } else { portable::<T, R> }
}

const fn by_width<const WIDE: bool, R>(int: Int) -> Routine
where
    R: Rule<u8> + Rule<u16> + Rule<u32> + Rule<u64> + Rule<u128>,
{
    match int {
        Int::I8 | Int::U8 => vector::<WIDE, u8, R>(),
        Int::I16 | Int::U16 => vector::<WIDE, u16, R>(),
        Int::I32 | Int::U32 => vector::<WIDE, u32, R>(),
        Int::I64 | Int::U64 => vector::<WIDE, u64, R>(),
        Int::I128 => scalar::<u128, R>,
    }
}

const fn by_width_and_sign<const WIDE: bool, R>(int: Int) -> Routine
where
    R: Rule<u8> + Rule<u16> + Rule<u32> + Rule<u64> + Rule<u128>,
    R: Rule<i8> + Rule<i16> + Rule<i32> + Rule<i64> + Rule<i128>,
{
    match int {
        Int::I8 => vector::<WIDE, i8, R>(),
        Int::I16 => vector::<WIDE, i16, R>(),
        Int::I32 => vector::<WIDE, i32, R>(),
        Int::I64 => vector::<WIDE, i64, R>(),
        Int::I128 => scalar::<i128, R>,
        Int::U8 | Int::U16 | Int::U32 | Int::U64 => by_width::<WIDE, R>(int),
    }
}

const fn real<const WIDE: bool, R>(float: Float, extended: Routine, quad: Routine) -> Routine
where
    R: Rule<Half> + Rule<Brain> + Rule<f32> + Rule<f64>,
{
    match float {
        Float::F16 => scalar::<Half, R>,
        Float::Bf16 => scalar::<Brain, R>,
        Float::F32 => vector::<WIDE, f32, R>(),
        Float::F64 => vector::<WIDE, f64, R>(),
        Float::Extended => extended,
        Float::F128 => quad,
    }
}

const fn truth<R: Rule<f32> + Rule<f64>>(float: Float, extended: Routine) -> Option<Routine> {
    match float {
        Float::F32 => Some(scalar::<f32, R>),
        Float::F64 => Some(scalar::<f64, R>),
        Float::Extended => Some(extended),
        Float::F16 | Float::Bf16 | Float::F128 => None,
    }
}

const fn located<R>(pair: Named, extended: Routine) -> Option<Routine>
where
    R: Rule<Located<i16, i32>> + Rule<Located<i32, i32>> + Rule<Located<i64, i32>>,
    R: Rule<Located<f32, i32>> + Rule<Located<f64, i32>> + Rule<Located<f32, f32>> + Rule<Located<f64, f64>>,
{
    Some(match pair {
        Named::ShortInt => scalar::<Located<i16, i32>, R>,
        Named::TwoInt | Named::TwoInteger => scalar::<Located<i32, i32>, R>,
        Named::LongInt => scalar::<Located<i64, i32>, R>,
        Named::FloatInt => scalar::<Located<f32, i32>, R>,
        Named::DoubleInt => scalar::<Located<f64, i32>, R>,
        Named::LongDoubleInt => extended,
        Named::TwoReal => scalar::<Located<f32, f32>, R>,
        Named::TwoDoublePrecision => scalar::<Located<f64, f64>, R>,
        _ => return None,
    })
}

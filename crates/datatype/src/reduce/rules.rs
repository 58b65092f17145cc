//! What each operation does to two elements.
//!
//! Processors disagree on which of two NaNs an operation returns, and compilers swap operands freely, so these rules
//! choose: the left one. Rust never fuses a multiply with an add.

/// An operation on elements of type `T`, for which every bit pattern is valid.
pub(super) trait Rule<T> {
    fn apply(left: T, right: T) -> T;
}

pub(super) struct Sum;
pub(super) struct Prod;
pub(super) struct Min;
pub(super) struct Max;
pub(super) struct Land;
pub(super) struct Lor;
pub(super) struct Lxor;
pub(super) struct Band;
pub(super) struct Bor;
pub(super) struct Bxor;
pub(super) struct MinLoc;
pub(super) struct MaxLoc;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Complex<T> {
    re: T,
    im: T,
}

/// A value and its index, as they are packed.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Located<V, I> {
    value: V,
    index: I,
}

macro_rules! rule {
    ($rule:ident for $($type:ty),+: |$left:ident, $right:ident| $result:expr) => {$(
        impl Rule<$type> for $rule {
            #[inline(always)]
            fn apply($left: $type, $right: $type) -> $type {
                $result
            }
        }
    )+};
}

// Wrapping arithmetic is the same for signed and unsigned integers.
rule!(Sum for u8, u16, u32, u64, u128: |left, right| left.wrapping_add(right));
rule!(Prod for u8, u16, u32, u64, u128: |left, right| left.wrapping_mul(right));
rule!(Land for u8, u16, u32, u64, u128: |left, right| ((left != 0) & (right != 0)).into());
rule!(Lor for u8, u16, u32, u64, u128: |left, right| (left | right != 0).into());
rule!(Lxor for u8, u16, u32, u64, u128: |left, right| ((left != 0) ^ (right != 0)).into());
rule!(Band for u8: |left, right| left & right);
rule!(Bor for u8: |left, right| left | right);
rule!(Bxor for u8: |left, right| left ^ right);
rule!(Sum for f32, f64: |left, right| if left.is_nan() { left } else { left + right });
rule!(Prod for f32, f64: |left, right| if left.is_nan() { left } else { left * right });

// The standard does not define these on reals, but programs written for MPICH use them.
rule!(Land for f32, f64: |left, right| (left != 0.0 && right != 0.0).into());
rule!(Lor for f32, f64: |left, right| (left != 0.0 || right != 0.0).into());
rule!(Lxor for f32, f64: |left, right| ((left != 0.0) ^ (right != 0.0)).into());

macro_rules! complex_product {
    ($($type:ident),+) => {$(
        rule!(Prod for Complex<$type>: |left, right| {
            // A NaN here may come from any of four operands, so all become the same one.
            let settle = |part: $type| if part.is_nan() { $type::NAN } else { part };
            Complex {
                re: settle(left.re * right.re - left.im * right.im),
                im: settle(left.re * right.im + left.im * right.re),
            }
        });
    )+};
}
complex_product!(f32, f64);

impl<T: PartialOrd> Rule<T> for Min {
    #[inline(always)]
    fn apply(left: T, right: T) -> T {
        if right < left { right } else { left }
    }
}

impl<T: PartialOrd> Rule<T> for Max {
    #[inline(always)]
    fn apply(left: T, right: T) -> T {
        if right > left { right } else { left }
    }
}

impl<V: Copy + PartialOrd, I: Copy + PartialOrd> Located<V, I> {
    /// `right` if its value is the better one, or an equal one with a lower index.
    #[inline(always)]
    fn choose(left: Self, right: Self, better: fn(&V, &V) -> bool) -> Self {
        let (held, offered) = (left.value, right.value);
        let lower_index = { right.index } < { left.index };
        if better(&offered, &held) || (offered == held && lower_index) { right } else { left }
    }
}

impl<V: Copy + PartialOrd, I: Copy + PartialOrd> Rule<Located<V, I>> for MinLoc {
    #[inline(always)]
    fn apply(left: Located<V, I>, right: Located<V, I>) -> Located<V, I> {
        Located::choose(left, right, V::lt)
    }
}

impl<V: Copy + PartialOrd, I: Copy + PartialOrd> Rule<Located<V, I>> for MaxLoc {
    #[inline(always)]
    fn apply(left: Located<V, I>, right: Located<V, I>) -> Located<V, I> {
        Located::choose(left, right, V::gt)
    }
}

/// A 16-bit float with `FRACTION` bits of fraction. It computes in `f32`, which is precise enough that rounding twice
/// gives what rounding once would.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Short<const FRACTION: u32>(u16);

pub(super) type Half = Short<10>;
pub(super) type Brain = Short<7>;

impl<const FRACTION: u32> Short<FRACTION> {
    const INFINITY: u32 = 0x7FFF >> FRACTION << FRACTION;
    /// The bits of fraction that `f32` has beyond ours.
    const DROPPED: u32 = 23 - FRACTION;
    /// The difference between the two exponent biases, in the place of `f32`'s exponent.
    const REBIAS: u32 = (127 - (Self::INFINITY >> (FRACTION + 1))) << 23;
    /// The value whose last bit, as an `f32`, is worth our smallest subnormal.
    const SUBNORMAL_BASE: f32 = f32::from_bits(Self::REBIAS + ((Self::DROPPED + 1) << 23));

    fn widen(self) -> f32 {
        let magnitude = u32::from(self.0 & 0x7FFF);
        let bits = if magnitude >= Self::INFINITY {
            magnitude << Self::DROPPED | f32::INFINITY.to_bits()
        } else if magnitude >> FRACTION == 0 {
            (f32::from_bits(Self::SUBNORMAL_BASE.to_bits() + magnitude) - Self::SUBNORMAL_BASE).to_bits()
        } else {
            (magnitude << Self::DROPPED) + Self::REBIAS
        };
        f32::from_bits(u32::from(self.0 & 0x8000) << 16 | bits)
    }

    /// Rounds to nearest, ties to even.
    fn narrow(value: f32) -> Self {
        let bits = value.abs().to_bits();
        let magnitude = if value.is_nan() {
            Self::INFINITY | 1 << (FRACTION - 1)
        } else if bits < Self::REBIAS + (1 << 23) {
            (value.abs() + Self::SUBNORMAL_BASE).to_bits() - Self::SUBNORMAL_BASE.to_bits()
        } else {
            let half = (1 << (Self::DROPPED - 1)) - 1 + (bits >> Self::DROPPED & 1);
            ((bits - Self::REBIAS + half) >> Self::DROPPED).min(Self::INFINITY)
        };
        Self((value.to_bits() >> 16 & 0x8000 | magnitude) as u16)
    }
}

impl<const FRACTION: u32> PartialEq for Short<FRACTION> {
    fn eq(&self, other: &Self) -> bool {
        self.widen() == other.widen()
    }
}

impl<const FRACTION: u32> PartialOrd for Short<FRACTION> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.widen().partial_cmp(&other.widen())
    }
}

rule!(Sum for Half, Brain: |left, right| Short::narrow(Sum::apply(left.widen(), right.widen())));
rule!(Prod for Half, Brain: |left, right| Short::narrow(Prod::apply(left.widen(), right.widen())));
rule!(Prod for Complex<Half>: |left, right| {
    let widen = |number: Complex<Half>| Complex { re: number.re.widen(), im: number.im.widen() };
    let product = Prod::apply(widen(left), widen(right));
    Complex { re: Short::narrow(product.re), im: Short::narrow(product.im) }
});

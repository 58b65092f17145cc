use super::table::{PORTABLE, for_this_processor};
use super::*;

fn reduce(op: Op, named: Named, left: &[u8], right: &[u8]) -> Vec<u8> {
    let mut out = vec![0xEE; left.len()];
    Kernel::select(op, Datatype::named(named)).unwrap().combine(&mut out, left, right);
    out
}

macro_rules! check {
    ($op:ident $named:ident: [$($left:expr),+], [$($right:expr),+] => [$($out:expr),+]) => {{
        let (left, right) = ([$(&$left.to_ne_bytes()[..]),+].concat(), [$(&$right.to_ne_bytes()[..]),+].concat());
        let expected = [$(&$out.to_ne_bytes()[..]),+].concat();
        assert_eq!(reduce(Op::$op, Named::$named, &left, &right), expected, stringify!($op $named $($left)+));
    }};
}

/// Noise, with many zeros, equal operands, and NaNs of every sign and payload.
fn operand(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len + 1];
    for chunk in bytes[1..].chunks_mut(16) {
        let style = rng.u8(..4);
        chunk.fill_with(|| match style {
            0 => rng.choice([0, 0, 0, 0, 0, 0, 0, 0x80]).unwrap(),
            1 => rng.choice([0xFF, 0xFF, 0xFF, 0x7F, 0xF8]).unwrap(),
            _ => rng.u8(..),
        });
    }
    bytes
}

#[test]
fn a_result_is_the_same_at_every_position_in_every_form_on_every_processor() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (named, op) in Named::ALL.into_iter().flat_map(|named| Op::ALL.map(|op| (named, op))) {
        let Some(portable) = PORTABLE[named as usize][op as usize] else { continue };
        let size = portable.element_size();
        let (left, right) = (operand(&mut rng, 203 * size), operand(&mut rng, 203 * size));
        let (left, right) = (&left[1..], &right[1..]);
        let mut expected = vec![0; left.len()];
        for ((out, left), right) in expected.chunks_mut(size).zip(left.chunks(size)).zip(right.chunks(size)) {
            portable.combine(out, left, right);
        }
        for kernel in [portable, for_this_processor()[named as usize][op as usize].unwrap()] {
            let mut forms = [vec![0xEE; left.len()], left.to_vec(), right.to_vec()];
            kernel.combine(&mut forms[0], left, right);
            kernel.fold_right(&mut forms[1], right);
            kernel.fold_left(left, &mut forms[2]);
            assert!(forms.iter().all(|form| *form == expected), "{op:?} on {named:?}");
            if kernel.is_exact() {
                assert!(reduce(op, named, right, left) == expected, "{op:?} on {named:?} does not commute");
            }
        }
    }
}

#[test]
fn integers_wrap_and_keep_their_sign() {
    check!(Sum Int: [i32::MAX, -5i32], [1i32, 2i32] => [i32::MIN, -3i32]);
    check!(Prod SignedChar: [100i8, -3i8], [3i8, 4i8] => [44i8, -12i8]);
    check!(Min Long: [-1i64], [1i64] => [-1i64]);
    check!(Min UnsignedLong: [u64::MAX], [1u64] => [1u64]);
    check!(Max Integer16: [-1i128 << 100], [1i128 << 90] => [1i128 << 90]);
    check!(Bxor Short: [0x0FF0i16], [0x00FFi16] => [0x0F0Fi16]);
    check!(Band Byte: [6u8], [3u8] => [2u8]);
    check!(Bor Byte: [6u8], [3u8] => [7u8]);
}

#[test]
fn anything_but_zero_is_true() {
    check!(Land Logical: [-1i32, 256i32], [2i32, 0i32] => [1i32, 0i32]);
    check!(Lor Int64: [1i64 << 40, 0i64], [0i64, 0i64] => [1i64, 0i64]);
    check!(Lxor CBool: [1u8, 2u8], [0u8, 1u8] => [1u8, 0u8]);
    check!(Lxor Double: [0.5f64, -0f64], [0f64, 0f64] => [1f64, 0f64]);
}

#[test]
fn the_left_operand_wins_ties_and_nans() {
    let (first, second) = (0x7FF8_0000_0000_0001u64, 0xFFF8_0000_0000_0002u64);
    check!(Sum Double: [first, 1f64], [second, second] => [first, second]);
    check!(Min Float: [0f32, -0f32, 2f32, 2f32], [-0f32, 0f32, f32::NAN, 1f32] => [0f32, -0f32, 2f32, 1f32]);
    check!(Max Double: [first, 1f64], [1f64, 2f64] => [first, 2f64]);
    check!(Replace Int: [1i32], [2i32] => [2i32]);
    check!(NoOp Int: [1i32], [2i32] => [1i32]);
}

#[test]
fn complex_products_round_each_step() {
    check!(Prod CFloatComplex: [1f32, 2f32], [3f32, 4f32] => [-5f32, 10f32]);
    // A fused multiply-add would leave the rounding error of one square.
    check!(Prod DoubleComplex: [0.1f64, 0.1f64], [0.1f64, 0.1f64] => [0f64, 2.0 * (0.1f64 * 0.1)]);
}

#[test]
fn equal_values_keep_the_lower_index() {
    check!(MinLoc DoubleInt: [1f64, 7i32, 2f64, 1i32], [1f64, 3i32, 1f64, 9i32] => [1f64, 3i32, 1f64, 9i32]);
    check!(MaxLoc ShortInt: [-1i16, 0i32, 5i16, 1i32], [1i16, 3i32, 5i16, 9i32] => [1i16, 3i32, 5i16, 1i32]);
    check!(MaxLoc TwoReal: [1f32, 2f32], [1f32, -1f32] => [1f32, -1f32]);
}

#[test]
fn short_floats_round_to_even_and_overflow() {
    // 2048 + 1 and 2050 + 1 are ties; then two subnormals; then the largest number twice.
    check!(Sum Real2: [0x6800u16, 0x6801u16, 0x03FFu16, 0x7BFFu16], [0x3C00u16, 0x3C00u16, 1u16, 0x7BFFu16]
        => [0x6800u16, 0x6802u16, 0x0400u16, 0x7C00u16]);
    check!(Prod Real2: [3u16, 0xC000u16], [0x3800u16, 0x4200u16] => [2u16, 0xC600u16]);
    check!(Prod Complex4: [0x3C00u16, 0x4000u16], [0x4200u16, 0x4400u16] => [0xC500u16, 0x4900u16]);
    check!(Sum Bfloat16: [0x3F80u16, 0x4380u16], [0x4000u16, 0x3F80u16] => [0x4040u16, 0x4380u16]);
    check!(Min Real2: [0x3C00u16], [0xC000u16] => [0xC000u16]);
}

#[test]
fn multiplying_by_one_keeps_every_short_float() {
    for (named, one, infinity) in [(Named::Real2, 0x3C00u16, 0x7C00), (Named::Bfloat16, 0x3F80, 0x7F80)] {
        let numbers: Vec<_> =
            (0..=u16::MAX).filter(|bits| bits & 0x7FFF <= infinity).flat_map(u16::to_ne_bytes).collect();
        assert!(reduce(Op::Prod, named, &numbers, &one.to_ne_bytes().repeat(numbers.len() / 2)) == numbers);
    }
}

#[test]
fn wide_floats_keep_their_precision() {
    let quad = |exponent: i32, fraction: u128| ((16383 + exponent) as u128) << 112 | fraction;
    check!(Sum Real16: [quad(0, 0)], [quad(-112, 0)] => [quad(0, 1)]);
    check!(Prod Complex32: [0u128, quad(1, 0)], [quad(2, 0), 0u128] => [0u128, quad(3, 0)]);

    let long = |exponent: i32, last_bit: u128| match cfg!(target_arch = "x86_64") {
        true => ((16383 + exponent) as u128) << 64 | 1 << 63 | last_bit,
        false => quad(exponent, last_bit << 49),
    };
    check!(Sum LongDouble: [long(0, 0)], [long(-63, 0)] => [long(0, 1)]);
    check!(MaxLoc LongDoubleInt: [long(0, 0), 1i32], [long(0, 1), 2i32] => [long(0, 1), 2i32]);
}

#[test]
fn an_operation_must_suit_its_type() {
    let [int, double] = [Named::Int, Named::Double].map(|named| Datatype::named(named).clone());
    let message = Kernel::select(Op::Band, &double).unwrap_err().to_string();
    assert_eq!(message, "MPI_BAND is not defined on MPI_DOUBLE: it takes integer types and MPI_BYTE");
    assert_eq!(Kernel::select(Op::Sum, &Datatype::vector(3, 1, 2, &double).unwrap()).unwrap().element_size(), 8);
    let mixed = Datatype::structure(&[1, 1], &[0, 8], &[int, double]).unwrap();
    assert_eq!(Kernel::select(Op::Sum, &mixed).unwrap_err(), TypeError::MixedTypes(Op::Sum));
}

//! The types of a call's arguments. Each checks and converts one or more of the C parameters.

mod collective;
mod data;
mod descriptor;
mod handles;
mod numbers;
mod pointers;
mod status;
mod target;
mod text;

pub use collective::{BlockList, Form, MixedBlockList};
pub use data::{Address, Data, Location};
pub use descriptor::Descriptor;
pub use handles::{Lazy, live_request};
pub use numbers::{Choice, Destination, Index, Opaque, ReceiveTag, Tag, Word};
pub use pointers::{Array, ArrayOut, Elements, InOut, Out};
pub use status::{LocalStatus, StatusOut, StatusRef, StatusesOut};
pub use target::{Exchange, Target};
pub use text::{Caption, FortranText, TextOut, Texts};

use crate::{Frame, Parameter, Result};

/// What the table of calls says a parameter is. Handles are the types of [`crate::objects::kind`].
pub mod raw {
    use std::marker::PhantomData;

    /// A kind of parameter.
    pub trait Raw {
        /// Whether a 32-bit value of this kind widens as a signed number.
        const SIGNED: bool = true;
    }

    /// An integer of any width, or a logical value.
    pub enum Int {}
    /// The address of the program's data.
    pub enum Buffer {}
    /// A pointer-sized value that only the program understands.
    pub enum Opaque {}
    /// A status.
    pub enum Status {}
    /// A string.
    pub enum Text {}
    /// An array of strings.
    pub enum Texts {}
    /// A callback.
    pub enum Function {}
    /// The address of one or more values of another kind.
    pub struct Pointer<R>(PhantomData<R>);

    impl Raw for Int {}
    impl Raw for Buffer {}
    impl Raw for Opaque {}
    impl Raw for Text {}
    impl Raw for Texts {}
    impl Raw for Function {}
    impl<R> Raw for Pointer<R> {}
}

/// An argument that stands for the parameters `Raw`: one kind, or a tuple of them.
pub trait Argument<Raw>: Sized {
    /// Checks and converts the parameters from `position` on.
    fn take(frame: &Frame, position: u8) -> Result<Self>;

    /// [`take`](Self::take) for hot calls: `None` sends the call down the general path. It should call nothing.
    #[inline(always)]
    fn take_ordinary(frame: &Frame, position: u8) -> Option<Self> {
        Self::take(frame, position).ok()
    }
}

/// A value that one parameter, or one element of an array, can hold.
pub trait Decode: Sized {
    /// The kind of parameter.
    type Raw: raw::Raw;

    /// Checks and converts `word`, which must come from a [`Frame`].
    fn decode(word: i64, parameter: Parameter) -> Result<Self>;

    /// [`decode`](Self::decode) for hot calls: `None` sends the call down the general path. It should call nothing.
    #[inline(always)]
    fn ordinary(word: i64, parameter: Parameter) -> Option<Self> {
        Self::decode(word, parameter).ok()
    }
}

/// A value that a call can give back.
pub trait Encode {
    /// The kind of parameter.
    type Raw: raw::Raw;

    /// The word to store, or to store the lower half of.
    fn encode(self, parameter: Parameter) -> i64;
}

impl<T: Decode> Argument<T::Raw> for T {
    #[inline(always)]
    fn take(frame: &Frame, position: u8) -> Result<Self> {
        frame.decode(position)
    }

    #[inline(always)]
    fn take_ordinary(frame: &Frame, position: u8) -> Option<Self> {
        T::ordinary(frame.word(position), frame.parameter(position))
    }
}

//! The one place where a failure or a panic becomes an error handler's call and a code.
//!
//! The functions here are `unsafe` because they make a [`Frame`], whose words the decoders then trust.
#![expect(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rankwire_engine::ErrorClass;

use crate::abi::constants::MPI_T_ERR_INVALID;
use crate::arguments::{Array, Word};
use crate::failure::fail;
use crate::objects::errhandler::Recipient;
use crate::objects::memory_kinds::are_asserted_to_be_the_hosts;
use crate::section::{self, SectionArgument};
use crate::{Abi, Entry, Failure, Frame, Result, Subject, codes, profile};

/// Runs a call, and gives its error code.
///
/// # Safety
/// `words` are the arguments of the function that `entry` describes and `call` decodes, and the addresses among them
/// are null or as the standard requires.
#[inline(never)]
pub unsafe fn run(abi: &'static Abi, entry: Entry, words: &[i64], call: fn(&Frame) -> Result<()>) -> i32 {
    run_generally(&Frame { abi, entry, words }, call)
}

#[inline(always)]
fn run_generally(frame: &Frame, call: impl FnOnce(&Frame) -> Result<()>) -> i32 {
    if profile::is_on() { profile::record(frame, || run_untimed(frame, call)) } else { run_untimed(frame, call) }
}

#[inline(always)]
fn run_untimed(frame: &Frame, call: impl FnOnce(&Frame) -> Result<()>) -> i32 {
    let call = || if rankwire_device::may_be_loaded() { call_near_devices(frame, call) } else { call(frame) };
    guard(frame, || Some(call())).unwrap_or_default()
}

/// Has the call's buffers looked up, unless the program has said where they are, and reports a GPU's failure.
#[cold]
#[inline(never)]
fn call_near_devices(frame: &Frame, call: impl FnOnce(&Frame) -> Result<()>) -> Result<()> {
    let near_devices = rankwire_device::is_loaded()
        && match frame.entry.subject {
            Subject::Tool => return call(frame),
            Subject::Handle(kind, position) => !are_asserted_to_be_the_hosts(kind, frame.word(position)),
            Subject::Freed(_) | Subject::NoFile | Subject::Process => true,
        };
    let mut entry = frame.entry;
    entry.near_devices = near_devices;
    call(&Frame { entry, ..*frame })?;
    rankwire_device::take_failure().map_or(Ok(()), |failure| Err(failure.into()))
}

/// [`run`], compiled into an entry point, where the ABI's constants and the widths of the arguments are known.
/// `None` means that an argument is not an ordinary one, or may be a GPU's, and that nothing has happened.
///
/// # Safety
/// As for [`run`].
#[inline(always)]
pub unsafe fn run_hot(
    abi: &'static Abi,
    entry: Entry,
    words: &[i64],
    call: impl Fn(&Frame) -> Option<Result<()>>,
) -> Option<i32> {
    if rankwire_device::may_be_loaded() {
        return None;
    }
    let frame = Frame { abi, entry, words };
    guard(
        &frame,
        #[inline(always)]
        || call(&frame),
    )
}

/// [`run`], when some of the buffers are Fortran array sections with gaps.
///
/// # Safety
/// As for [`run`], if each section were a plain array of its elements.
pub unsafe fn run_on_sections(
    abi: &'static Abi,
    entry: Entry,
    words: &[i64],
    sections: &[SectionArgument],
    call: fn(&Frame) -> Result<()>,
) -> i32 {
    run_generally(&Frame { abi, entry, words }, |frame| section::call_with(frame, sections, call))
}

#[inline(always)]
fn guard(frame: &Frame, call: impl FnOnce() -> Option<Result<()>>) -> Option<i32> {
    let handle = match frame.entry.subject {
        Subject::Handle(_, position) => frame.word(position),
        Subject::Freed(_) => freed_handle(frame),
        Subject::NoFile | Subject::Process | Subject::Tool => 0,
    };
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| Some(Err(describe(panic))))?;
    Some(outcome.map_or_else(|failure| raise(frame.abi, frame.entry, handle, failure), |()| 0))
}

/// Stands in for every call that is not written, such as most of other libraries' `MPIX_` extensions.
pub fn unsupported(_: &Frame) -> Result<()> {
    fail!(UnsupportedOperation, "Rankwire does not have this call")
}

fn freed_handle(frame: &Frame) -> i64 {
    let pointer = frame.decode::<Array<Word>>(0);
    pointer.and_then(|pointer| pointer.first(1)?.get(0)).map_or(0, |Word(handle)| handle)
}

#[cold]
#[inline(never)]
fn describe(panic: Box<dyn Any + Send>) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Failure::new(ErrorClass::Intern, format_args!("a bug in Rankwire: {}", text.unwrap_or("it panicked")))
}

#[cold]
#[inline(never)]
fn raise(abi: &'static Abi, entry: Entry, handle: i64, failure: Failure) -> i32 {
    let class = failure.error().class();
    let recipient = match (entry.subject, class) {
        (Subject::Tool, ErrorClass::User(code)) => return code,
        (Subject::Tool | Subject::NoFile, ErrorClass::UnsupportedOperation) => None,
        (Subject::Tool, _) => return abi.value(MPI_T_ERR_INVALID) as i32,
        (Subject::NoFile, _) => Some(Recipient::no_file(abi)),
        (Subject::Handle(kind, _) | Subject::Freed(kind), _) => Recipient::of(abi, kind, handle),
        (Subject::Process, _) => failure.context().and_then(Recipient::owning),
    };
    let message = format!("{entry}: {}", failure.error());
    let code = codes::issue(abi, class, &message);
    recipient.unwrap_or_else(|| Recipient::process(abi)).invoke(abi, code, &message)
}

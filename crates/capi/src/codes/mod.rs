//! Error codes: the standard's classes, codes that remember a recent message, and the program's own.

mod meanings;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering};

use rankwire_engine::ErrorClass;

use self::meanings::meaning;
use crate::abi::constants::*;
use crate::failure::fail;
use crate::{Abi, Result, lock};

/// A code with a message is `class + STEP * n`, for an `n` in `SERIALS`. That keeps clear of the classes, those of
/// `MPI_T` too, and stays below the standard ABI's `MPI_ERR_LASTCODE`.
const STEP: i32 = 128;
const SERIALS: std::ops::Range<i32> = 8..127;

struct Codes {
    /// The latest code and message for each serial number.
    recent: Vec<(i32, String)>,
    issued: usize,
    /// The program's classes and codes.
    added: BTreeMap<i32, Added>,
}

struct Added {
    /// A class is its own.
    class: i32,
    text: Option<Vec<u8>>,
}

static CODES: Mutex<Codes> = Mutex::new(Codes { recent: Vec::new(), issued: 0, added: BTreeMap::new() });
static LAST_USED: AtomicI32 = AtomicI32::new(0);

/// The code to return for an error, from which `MPI_Error_string` can give `message` for a while.
pub fn issue(abi: &Abi, class: ErrorClass, message: &str) -> i32 {
    let value = class_value(abi, class);
    // Programs compare the first two directly, as the standard lets them.
    if matches!(class, ErrorClass::InStatus | ErrorClass::Pending | ErrorClass::User(_)) {
        return value;
    }
    let mut codes = lock(&CODES);
    let place = codes.issued % SERIALS.len();
    let code = value + STEP * (SERIALS.start + place as i32);
    codes.issued += 1;
    match codes.recent.get_mut(place) {
        Some(oldest) => *oldest = (code, message.to_owned()),
        None => codes.recent.push((code, message.to_owned())),
    }
    code
}

fn class_value(abi: &Abi, class: ErrorClass) -> i32 {
    let found = ERROR_CLASSES.iter().find(|&&(_, each)| each == class);
    match class {
        ErrorClass::User(code) => code,
        _ => abi.value(found.map_or(MPI_ERR_UNKNOWN, |&(constant, _)| constant)) as i32,
    }
}

/// The class of `code`, if it is a code at all.
pub fn class_of(abi: &Abi, code: i32) -> Option<i32> {
    if i64::from(code) > abi.value(MPI_ERR_LASTCODE) {
        return lock(&CODES).added.get(&code).map(|added| added.class);
    }
    let class = if SERIALS.contains(&(code / STEP)) && code % STEP != 0 { code % STEP } else { code };
    meaning(abi, class).map(|_| class)
}

/// What `MPI_Error_string` says.
pub fn describe(abi: &Abi, code: i32) -> Option<Vec<u8>> {
    let class = class_of(abi, code)?;
    let codes = lock(&CODES);
    if let Some(added) = codes.added.get(&code) {
        return Some(added.text.clone().unwrap_or_default());
    }
    let recent = codes.recent.iter().find(|&&(each, _)| each == code);
    recent.map(|(_, message)| message.clone()).or_else(|| meaning(abi, class)).map(String::into_bytes)
}

/// The attribute `MPI_LASTUSEDCODE`.
pub fn last_used(abi: &Abi) -> &'static AtomicI32 {
    LAST_USED.fetch_max(abi.value(MPI_ERR_LASTCODE) as i32, Ordering::Relaxed);
    &LAST_USED
}

/// Adds a code to `class`, or a class of its own.
pub fn add(abi: &Abi, class: Option<i32>) -> Result<i32> {
    if let Some(class) = class.filter(|&class| class == 0 || class_of(abi, class) != Some(class)) {
        fail!(Arg, "errorclass is {class}, but it must be an error class");
    }
    let mut codes = lock(&CODES);
    let code = codes.added.last_key_value().map_or(abi.value(MPI_ERR_LASTCODE) as i32, |(&last, _)| last) + 1;
    codes.added.insert(code, Added { class: class.unwrap_or(code), text: None });
    if class.is_none() {
        codes.publish_last_class(abi);
    }
    Ok(code)
}

/// Sets or removes the text of a code that the program added.
pub fn set_text(code: i32, text: Option<Vec<u8>>) -> Result<()> {
    let mut codes = lock(&CODES);
    let old = &mut codes.own(code)?.text;
    if old.is_none() && text.is_none() {
        fail!(Arg, "error code {code} has no string to remove");
    }
    *old = text;
    Ok(())
}

/// Removes a class or a code that the program added.
pub fn remove(abi: &Abi, code: i32, is_class: bool) -> Result<()> {
    let mut codes = lock(&CODES);
    let Added { class, text } = codes.own(code)?;
    if (*class == code) != is_class {
        fail!(Arg, "{code} is an error {}", if is_class { "code, not a class" } else { "class, not a code" });
    }
    if text.is_some() {
        fail!(Other, "{code} still has a string: call MPI_Remove_error_string first");
    }
    // A class is older, and so lower, than its codes.
    if is_class && let Some((member, _)) = codes.added.range(code + 1..).find(|(_, added)| added.class == code) {
        fail!(Other, "error class {code} still has the code {member}: call MPI_Remove_error_code first");
    }
    codes.added.remove(&code);
    if is_class {
        codes.publish_last_class(abi);
    }
    Ok(())
}

impl Codes {
    fn own(&mut self, code: i32) -> Result<&mut Added> {
        let Some(entry) = self.added.get_mut(&code) else {
            fail!(Arg, "the error code is {code}, but it must come from MPI_Add_error_class or MPI_Add_error_code");
        };
        Ok(entry)
    }

    fn publish_last_class(&self, abi: &Abi) {
        let last = self.added.iter().rfind(|&(&code, added)| code == added.class);
        LAST_USED.store(last.map_or(abi.value(MPI_ERR_LASTCODE) as i32, |(&class, _)| class), Ordering::Relaxed);
    }
}

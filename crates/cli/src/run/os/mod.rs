//! The few things that the launcher needs from Linux and that no safe wrapper offers.

pub mod lifeline;
pub mod signals;
pub mod spawn;

/// Turns a C function's -1 into the error in `errno`.
fn check(result: libc::c_int) -> std::io::Result<libc::c_int> {
    if result == -1 { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}

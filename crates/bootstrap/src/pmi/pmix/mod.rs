//! PMIx, through the launcher's own client library, since its wire protocol is private.
//!
//! Safety: the functions have the types in [`abi`], which the tests check against the headers, and the library is never
//! unloaded. It copies what it is given before it returns. A value that it gives back is ours, comes from `malloc` as
//! its bytes do, and holds the member that its kind names.
#![expect(unsafe_code)]

mod abi;
#[cfg(test)]
mod tests;

use std::ffi::{CStr, CString};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::{env, io, ptr, slice};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use rustix::thread::{MembarrierCommand, membarrier};

use super::{Client, Place, invalid};
use abi::{ByteObject, Data, Info, Proc, Status, Value};

const SONAME: &str = "libpmix.so.2";

#[derive(Debug)]
struct Pmix {
    me: Proc,
    finalize: abi::Finalize,
    abort: abi::Abort,
    put: abi::Put,
    commit: abi::Commit,
    fence: abi::Fence,
    get: abi::Get,
    error_string: abi::ErrorString,
}

/// A value that the library has given us, if it is of a kind that we ask for.
enum Answer {
    Number(u32),
    Bytes(Vec<u8>),
    Other,
}

pub fn connect() -> io::Result<(Box<dyn Client>, Place)> {
    let library = ManuallyDrop::new(load()?);
    // SAFETY: see the module's argument.
    let (init, mut pmix) = unsafe {
        let pmix = Pmix {
            me: Proc { nspace: [0; _], rank: 0 },
            finalize: function(&library, "PMIx_Finalize")?,
            abort: function(&library, "PMIx_Abort")?,
            put: function(&library, "PMIx_Put")?,
            commit: function(&library, "PMIx_Commit")?,
            fence: function(&library, "PMIx_Fence")?,
            get: function(&library, "PMIx_Get")?,
            error_string: function(&library, "PMIx_Error_string")?,
        };
        (function::<abi::Init>(&library, "PMIx_Init")?, pmix)
    };
    // The library starts a thread, after which registering is too slow for the engine to try, and every send fences.
    for command in [MembarrierCommand::RegisterGlobalExpedited, MembarrierCommand::RegisterPrivateExpedited] {
        let _ = membarrier(command);
    }
    // SAFETY: see the module's argument.
    let status = unsafe { init(&mut pmix.me, ptr::null_mut(), 0) };
    pmix.check("PMIx_Init", status)?;
    let Some(size) = pmix.number(abi::RANK_WILDCARD, abi::JOB_SIZE) else {
        return Err(invalid("PMIx does not know the job's size"));
    };
    let rank = pmix.me.rank;
    let (app_number, universe_size) = (pmix.number(rank, abi::APPNUM), pmix.number(abi::RANK_WILDCARD, abi::UNIV_SIZE));
    Ok((Box::new(pmix), Place { rank, size, app_number, universe_size }))
}

/// A launcher that brings its own library says where in `PMIX_PREFIX`, and no other would find its parts there.
fn load() -> io::Result<Library> {
    let prefix = env::var_os("PMIX_PREFIX").map(PathBuf::from);
    let own = prefix.iter().flat_map(|prefix| ["lib", "lib64", "lib/openmpi"].map(|lib| prefix.join(lib).join(SONAME)));
    let path = own.into_iter().find(|path| path.exists()).unwrap_or_else(|| SONAME.into());
    // SAFETY: its initializers have no preconditions. Its plug-ins expect its symbols to be global.
    unsafe { Library::open(Some(&path), RTLD_LAZY | RTLD_GLOBAL) }.map_err(|error| {
        io::Error::other(format!("cannot load PMIx: {error}. Put the launcher's {SONAME} on LD_LIBRARY_PATH"))
    })
}

/// # Safety
/// `F` is the type of the function `name`.
unsafe fn function<F: Copy>(library: &Library, name: &str) -> io::Result<F> {
    // SAFETY: the caller's promise.
    unsafe { library.get::<F>(name.as_bytes()) }.map(|function| *function).map_err(io::Error::other)
}

fn full_key(key: &str) -> io::Result<CString> {
    Ok(CString::new(format!("rankwire.{key}"))?)
}

impl Pmix {
    fn check(&self, call: &str, status: Status) -> io::Result<()> {
        if status == abi::SUCCESS {
            return Ok(());
        }
        // SAFETY: every status has a static string.
        let meaning = unsafe { CStr::from_ptr((self.error_string)(status)) };
        Err(io::Error::other(format!("{call} failed with {} ({status})", meaning.to_string_lossy())))
    }

    fn ask(&self, rank: u32, key: &CStr, directive: Option<&Info>) -> io::Result<Answer> {
        let (directives, count) = directive.map_or((ptr::null(), 0), |directive| (ptr::from_ref(directive), 1));
        let (process, mut value) = (Proc { rank, ..self.me }, ptr::null_mut());
        // SAFETY: see the module's argument.
        let status = unsafe { (self.get)(&process, key.as_ptr(), directives, count, &mut value) };
        self.check("PMIx_Get", status)?;
        // SAFETY: see the module's argument.
        unsafe {
            let answer = match value.as_ref() {
                Some(Value { kind: abi::UINT32, data }) => Answer::Number(data.uint32),
                Some(Value { kind: abi::BYTE_OBJECT, data }) if !data.bytes.start.is_null() => {
                    let bytes = slice::from_raw_parts(data.bytes.start, data.bytes.size).to_vec();
                    libc::free(data.bytes.start.cast());
                    Answer::Bytes(bytes)
                }
                _ => Answer::Other,
            };
            libc::free(value.cast());
            Ok(answer)
        }
    }

    /// One of the facts that come with `PMIx_Init`. There is no point in asking the server for it.
    fn number(&self, rank: u32, key: &CStr) -> Option<u32> {
        match self.ask(rank, key, Some(&Info::directive(abi::OPTIONAL))) {
            Ok(Answer::Number(number)) => Some(number),
            _ => None,
        }
    }
}

impl Client for Pmix {
    fn put(&mut self, key: &str, value: &[u8]) -> io::Result<()> {
        let bytes = ByteObject { start: value.as_ptr().cast_mut(), size: value.len() };
        let (key, mut value) = (full_key(key)?, Value { kind: abi::BYTE_OBJECT, data: Data { bytes } });
        // SAFETY: see the module's argument.
        self.check("PMIx_Put", unsafe { (self.put)(abi::GLOBAL, key.as_ptr(), &mut value) })?;
        // SAFETY: see the module's argument.
        self.check("PMIx_Commit", unsafe { (self.commit)() })
    }

    /// The data must travel with the fence: a server that has some of a rank's values never asks for later ones.
    fn fence(&mut self) -> io::Result<()> {
        let (everyone, collect) = (Proc { rank: abi::RANK_WILDCARD, ..self.me }, Info::directive(abi::COLLECT_DATA));
        // SAFETY: see the module's argument.
        self.check("PMIx_Fence", unsafe { (self.fence)(&everyone, 1, &collect, 1) })
    }

    fn get(&mut self, rank: u32, key: &str) -> io::Result<Vec<u8>> {
        match self.ask(rank, &full_key(key)?, None)? {
            Answer::Bytes(bytes) => Ok(bytes),
            _ => Err(invalid(format_args!("PMIx has garbled what rank {rank} put under \"{key}\""))),
        }
    }

    fn abort(&mut self, status: u8) -> io::Result<()> {
        // SAFETY: see the module's argument.
        self.check("PMIx_Abort", unsafe { (self.abort)(status.into(), c"MPI_Abort".as_ptr(), ptr::null_mut(), 0) })
    }

    fn finalize(&mut self) -> io::Result<()> {
        // SAFETY: see the module's argument.
        self.check("PMIx_Finalize", unsafe { (self.finalize)(ptr::null(), 0) })
    }
}

//! Checks [`abi`] against the headers that are installed, and against the library that Open MPI brings.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

use rankwire_test_support::{Headers, peer};

use super::*;

#[test]
fn the_headers_agree() {
    let Some(headers) = Headers::find("pmix", &["pmix.h"]) else { return };
    let numbers = [
        ("PMIX_SUCCESS", abi::SUCCESS as usize),
        ("PMIX_RANK_WILDCARD", abi::RANK_WILDCARD as usize),
        ("PMIX_GLOBAL", abi::GLOBAL.into()),
        ("PMIX_BOOL", abi::BOOL.into()),
        ("PMIX_UINT32", abi::UINT32.into()),
        ("PMIX_BYTE_OBJECT", abi::BYTE_OBJECT.into()),
        ("sizeof(pmix_data_type_t)", size_of::<u16>()),
        ("sizeof(pmix_info_directives_t)", size_of::<u32>()),
        ("sizeof(pmix_proc_t)", size_of::<Proc>()),
        ("offsetof(pmix_proc_t, rank)", offset_of!(Proc, rank)),
        ("sizeof(pmix_info_t)", size_of::<Info>()),
        ("offsetof(pmix_info_t, flags)", offset_of!(Info, flags)),
        ("offsetof(pmix_info_t, value)", offset_of!(Info, value)),
        ("sizeof(pmix_value_t)", size_of::<Value>()),
        ("_Alignof(pmix_value_t)", align_of::<Value>()),
        ("offsetof(pmix_value_t, data)", offset_of!(Value, data)),
        ("offsetof(pmix_byte_object_t, size)", offset_of!(ByteObject, size)),
    ];
    let keys = [
        ("JOB_SIZE", abi::JOB_SIZE),
        ("UNIV_SIZE", abi::UNIV_SIZE),
        ("APPNUM", abi::APPNUM),
        ("COLLECT_DATA", abi::COLLECT_DATA),
        ("OPTIONAL", abi::OPTIONAL),
    ];
    let functions = [
        ("Init", "int (pmix_proc_t *, pmix_info_t *, size_t)"),
        ("Finalize", "int (const pmix_info_t *, size_t)"),
        ("Abort", "int (int, const char *, pmix_proc_t *, size_t)"),
        ("Put", "int (uint8_t, const char *, pmix_value_t *)"),
        ("Commit", "int (void)"),
        ("Fence", "int (const pmix_proc_t *, size_t, const pmix_info_t *, size_t)"),
        ("Get", "int (const pmix_proc_t *, const char *, const pmix_info_t *, size_t, pmix_value_t **)"),
        ("Error_string", "const char *(int)"),
    ];
    let numbers = numbers.map(|(theirs, ours)| format!("({theirs}) == {ours}"));
    let keys = keys.map(|(name, ours)| format!("__builtin_strcmp(PMIX_{name}, {ours:?}) == 0"));
    let functions =
        functions.map(|(name, ours)| format!("__builtin_types_compatible_p(__typeof__(PMIx_{name}), {ours})"));
    headers.assert(numbers.into_iter().chain(keys).chain(functions));
}

/// It comes with no headers, so its own functions fill in the structures.
#[test]
fn the_library_of_open_mpi_agrees() {
    let Some(prefix) = peer("openmpi") else { return };
    let path = prefix.join("lib/openmpi").join(SONAME);
    type Construct = unsafe extern "C" fn(*mut Info);
    type LoadInfo = unsafe extern "C" fn(*mut Info, *const c_char, *const c_void, u16) -> Status;
    type LoadProc = unsafe extern "C" fn(*mut Proc, *const c_char, u32);
    // SAFETY: those are the functions' types in release 5, and each is given structures to fill.
    unsafe {
        let library = ManuallyDrop::new(Library::new(&path).unwrap());
        let load = function::<LoadInfo>(&library, "PMIx_Info_load").unwrap();
        let construct = function::<Construct>(&library, "PMIx_Info_construct").unwrap();
        let dirty = |_| Info { key: [1; _], flags: 1, value: Value { kind: 1, data: Data { words: [usize::MAX; _] } } };
        let [number, bytes] = &mut std::array::from_fn(dirty);
        construct(number);
        // It has cleared all of one, and nothing of the next.
        assert_eq!((number.flags, number.value.data.words, bytes.key[0]), (0, [0; _], 1));
        construct(bytes);

        assert_eq!(load(number, abi::APPNUM.as_ptr(), ptr::from_ref(&77_u32).cast(), abi::UINT32), abi::SUCCESS);
        assert_eq!(CStr::from_bytes_until_nul(&number.key), Ok(abi::APPNUM));
        assert_eq!((number.value.kind, number.value.data.uint32), (abi::UINT32, 77));
        let object = ByteObject { start: b"abc".as_ptr().cast_mut(), size: 3 };
        assert_eq!(load(bytes, c"key".as_ptr(), ptr::from_ref(&object).cast(), abi::BYTE_OBJECT), abi::SUCCESS);
        assert_eq!(slice::from_raw_parts(bytes.value.data.bytes.start, bytes.value.data.bytes.size), b"abc");

        let mut process = Proc { nspace: [1; _], rank: 0 };
        function::<LoadProc>(&library, "PMIx_Load_procid").unwrap()(&mut process, c"job".as_ptr(), 9);
        assert_eq!((CStr::from_bytes_until_nul(&process.nspace), process.rank), (Ok(c"job"), 9));
    }
}

//! Info objects. These calls work before `MPI_Init` and after `MPI_Finalize`.

use super::prelude::*;
use crate::Parameter;
use crate::objects::info::InfoObject;

/// The longest key in either ABI: one counts the terminator in `MPI_MAX_INFO_KEY`, and the other does not.
const MAX_KEY: usize = 255;

/// A key of an info object.
pub struct Key(Vec<u8>);

impl Decode for Key {
    type Raw = raw::Text;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        let key = Option::<Vec<u8>>::decode(word, parameter)?.unwrap_or_default();
        if key.is_empty() || key.len() > MAX_KEY {
            fail!(InfoKey, "the key has {} characters, but it must have from 1 to {MAX_KEY}", key.len());
        }
        Ok(Self(key))
    }
}

pub fn info_create(info: Out<Handle<kind::Info>>) -> Result<()> {
    info.give(Info::default().into_handle()?)
}

pub fn info_create_env(argc: usize, argv: Texts, info: Out<Handle<kind::Info>>) -> Result<()> {
    let given: Vec<_> = (0..argc).map_while(|index| argv.get(index)).collect();
    info.give(if given.is_empty() { Info::of_process() } else { Info::environment(&given) }.into_handle()?)
}

pub fn info_dup(info: &InfoObject, copy: Out<Handle<kind::Info>>) -> Result<()> {
    let contents = lock(info).clone();
    copy.give(contents.into_handle()?)
}

pub fn info_free(info: InOut<&InfoObject>) -> Result<()> {
    info.check_freeable()?;
    info.free()
}

pub fn info_set(caller: Caller, info: &InfoObject, key: Key, value: Option<Vec<u8>>) -> Result<()> {
    let Some(value) = value else { fail!(InfoValue, "value is a null pointer, but it must be a string") };
    let limit = caller.abi.value(MPI_MAX_INFO_VAL);
    if value.len() as i64 > limit {
        fail!(InfoValue, "the value has {} characters, but it may have at most {limit}", value.len());
    }
    lock(info).set(key.0, value);
    Ok(())
}

pub fn info_delete(info: &InfoObject, Key(key): Key) -> Result<()> {
    if lock(info).remove(&key).is_none() {
        fail!(InfoNokey, "the info object has no key {:?}", String::from_utf8_lossy(&key));
    }
    Ok(())
}

/// Tells through `found` whether the key is there, and passes on its value if so.
fn with_value(info: &InfoObject, key: Key, found: Out<bool>, give: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
    let info = lock(info);
    let value = info.value(&key.0);
    found.set(value.is_some());
    value.map_or(Ok(()), give)
}

pub fn info_get(info: &InfoObject, key: Key, max_len: usize, value: TextOut, found: Out<bool>) -> Result<()> {
    with_value(info, key, found, |text| value.set(text, max_len + 1).map(drop))
}

pub fn info_get_valuelen(info: &InfoObject, key: Key, length: Out<usize>, found: Out<bool>) -> Result<()> {
    with_value(info, key, found, |text| length.give(text.len()))
}

pub fn info_get_string(
    info: &InfoObject,
    key: Key,
    room: InOut<usize>,
    value: TextOut,
    found: Out<bool>,
) -> Result<()> {
    with_value(info, key, found, |text| value.set_and_measure(text, room))
}

pub fn info_get_nkeys(info: &InfoObject, count: Out<usize>) -> Result<()> {
    count.give(lock(info).entries().len())
}

pub fn info_get_nthkey(info: &InfoObject, n: usize, key: TextOut) -> Result<()> {
    let info = lock(info);
    let Some((name, _)) = info.entries().nth(n) else {
        fail!(Arg, "n is {n}, but the info object has {} keys", info.entries().len());
    };
    key.set(name, MAX_KEY + 1).map(drop)
}

//! Packing data into bytes of the program's own, natively or as `external32`.

use rankwire_datatype::{Buffer, external32};

use crate::calls::prelude::*;

/// The next `len` bytes of a packed buffer of `size`, past which `position` then moves.
fn advance(packed: Address, size: usize, position: InOut<usize>, len: usize) -> Result<Buffer> {
    let start = position.value;
    if start > size || len > size - start {
        fail!(Truncate, "the data takes {len} bytes from position {start} on, but the packed buffer holds {size}");
    }
    let bytes = packed.bytes(start, len)?;
    position.set(start + len);
    Ok(bytes)
}

pub fn pack(data: Data, packed: Address, size: usize, position: InOut<usize>, _comm: &CommObject) -> Result<()> {
    let data = data.buffer()?;
    advance(packed, size, position, data.len())?.copy_from(&data);
    Ok(())
}

pub fn unpack(packed: Address, size: usize, position: InOut<usize>, data: Data, _comm: &CommObject) -> Result<()> {
    let data = data.buffer()?;
    data.copy_from(&advance(packed, size, position, data.len())?);
    Ok(())
}

pub fn pack_size(count: usize, datatype: &TypeObject, _comm: &CommObject, size: Out<usize>) -> Result<()> {
    size.give(datatype.datatype().packed_size(count)?)
}

fn check_representation(name: &str) -> Result<()> {
    if name != "external32" {
        fail!(UnsupportedDatarep, "datarep is {name:?}, but it must be \"external32\"");
    }
    Ok(())
}

pub fn pack_external(
    representation: String,
    data: Data,
    packed: Address,
    size: usize,
    position: InOut<usize>,
) -> Result<()> {
    check_representation(&representation)?;
    let data = data.typed()?;
    let packed = advance(packed, size, position, external32::size(data.count(), data.datatype())?)?;
    let mut bytes = vec![0; packed.len()];
    external32::pack(&data, &mut bytes)?;
    packed.unpack(0, &bytes);
    Ok(())
}

pub fn unpack_external(
    representation: String,
    packed: Address,
    size: usize,
    position: InOut<usize>,
    data: Data,
) -> Result<()> {
    check_representation(&representation)?;
    let data = data.typed()?;
    let packed = advance(packed, size, position, external32::size(data.count(), data.datatype())?)?;
    external32::unpack(&data, &packed.to_vec())?;
    Ok(())
}

pub fn pack_external_size(representation: String, count: usize, datatype: &TypeObject, size: Out<usize>) -> Result<()> {
    check_representation(&representation)?;
    size.give(external32::size(count, datatype.datatype())?)
}

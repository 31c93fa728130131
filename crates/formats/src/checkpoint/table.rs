//! LevelDB's sorted table, without compression.

use std::io::Write;

use prost::encoding::{decode_varint, encode_varint};

use crate::error::bail;
use crate::{Error, Result};

/// What every table ends with.
pub const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();
/// The places of the block of metadata and of the index, padded.
const HANDLES: usize = 40;
const UNCOMPRESSED: u8 = 0;

/// The mask keeps a checksum from being taken for the data that it covers.
fn checksum(block: &[u8], compression: u8) -> [u8; 4] {
    crc32c::crc32c_append(crc32c::crc32c(block), &[compression])
        .rotate_right(15)
        .wrapping_add(0xa282_ead8)
        .to_le_bytes()
}

/// Writes entries whose keys ascend, each in a block of its own.
pub fn write(out: &mut dyn Write, entries: &[(Vec<u8>, Vec<u8>)]) -> Result<()> {
    let mut offset = 0;
    let mut write_block = |entries: &[(Vec<u8>, Vec<u8>)]| -> Result<Vec<u8>> {
        let (mut block, mut handle) = (Vec::new(), Vec::new());
        for (key, value) in entries {
            // No key shares its start with the one before.
            [0, key.len(), value.len()].into_iter().for_each(|size| encode_varint(size as u64, &mut block));
            block.extend(key.iter().chain(value));
        }
        // One place to restart a search from: the start.
        block.extend([0u32, 1].into_iter().flat_map(u32::to_le_bytes));
        [&block[..], &[UNCOMPRESSED], &checksum(&block, UNCOMPRESSED)]
            .iter()
            .try_for_each(|part| out.write_all(part))?;
        [offset, block.len()].into_iter().for_each(|size| encode_varint(size as u64, &mut handle));
        offset += block.len() + 5;
        Ok(handle)
    };
    let index = entries.chunks(1).map(|entry| Ok((entry[0].0.clone(), write_block(entry)?)));
    let index = index.collect::<Result<Vec<_>>>()?;
    let mut footer = [write_block(&[])?, write_block(&index)?].concat();
    footer.resize(HANDLES, 0);
    Ok(out.write_all(&[&footer[..], &MAGIC].concat())?)
}

fn damaged() -> Error {
    Error::new("the checkpoint is damaged or cut short")
}

fn size(bytes: &mut &[u8]) -> Result<usize> {
    decode_varint(bytes).ok().and_then(|size| usize::try_from(size).ok()).ok_or_else(damaged)
}

/// The values in the block that `handle` leads to. It must lie at or after `first`, which moves past it.
fn block_values<'a>(file: &'a [u8], mut handle: &[u8], first: &mut usize) -> Result<Vec<&'a [u8]>> {
    let (start, len) = (size(&mut handle)?, size(&mut handle)?);
    let found = file.get(start..).filter(|_| start >= *first).and_then(|rest| rest.split_at_checked(len));
    let Some((block, [compression, sum @ ..])) =
        found.and_then(|(block, rest)| Some((block, rest.first_chunk::<5>()?)))
    else {
        return Err(damaged());
    };
    *first = start + len;
    if *sum != checksum(block, *compression) {
        return Err(damaged());
    } else if *compression != UNCOMPRESSED {
        bail!("the checkpoint is compressed, which TensorFlow's Save never does");
    }
    let (rest, restarts) = block.split_last_chunk().ok_or_else(damaged)?;
    let end = rest.len().checked_sub((u32::from_le_bytes(*restarts) as usize).saturating_mul(4)).ok_or_else(damaged)?;
    let (mut rest, mut values) = (&rest[..end], Vec::new());
    while !rest.is_empty() {
        let (_shared, key, value) = (size(&mut rest)?, size(&mut rest)?, size(&mut rest)?);
        values.push(rest.split_off(..key).and_then(|_| rest.split_off(..value)).ok_or_else(damaged)?);
    }
    Ok(values)
}

/// Every value, in the order of the keys.
pub fn values(file: &[u8]) -> Result<Vec<&[u8]>> {
    let Some((_, footer)) = file.strip_suffix(&MAGIC).and_then(<[u8]>::split_last_chunk::<HANDLES>) else {
        bail!("it is not a checkpoint of TensorFlow's Save op, or it is cut short");
    };
    let (mut handles, mut first, mut all) = (&footer[..], 0, Vec::new());
    let _metadata = (size(&mut handles)?, size(&mut handles)?);
    for handle in block_values(file, handles, &mut 0)? {
        all.extend(block_values(file, handle, &mut first)?);
    }
    Ok(all)
}

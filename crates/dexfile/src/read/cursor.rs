//! Checked reading of little-endian and LEB128 numbers.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn at(bytes: &'a [u8], offset: u32) -> Result<Cursor<'a>> {
        bytes.get(offset as usize..).map(Cursor).ok_or(Error::Truncated)
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Error::Truncated)
    }

    /// `count` records of `N` bytes.
    #[inline]
    pub fn records<const N: usize>(&mut self, count: u32) -> Result<&'a [[u8; N]]> {
        Ok(self.take((count as usize).saturating_mul(N))?.as_chunks().0)
    }

    /// Records of `N` bytes, after their 32-bit count.
    #[inline]
    pub fn counted<const N: usize>(&mut self) -> Result<&'a [[u8; N]]> {
        let count = self.u32()?;
        self.records(count)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        Ok(u16::from_le_bytes(self.records(1)?[0]))
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        Ok(u32::from_le_bytes(self.records(1)?[0]))
    }

    /// The value, and how many bits it was written with.
    #[inline]
    fn leb(&mut self) -> Result<(u32, u32)> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.u8()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((value, shift + 7));
            }
        }
        Err(Error::Malformed("a LEB128 number is longer than five bytes"))
    }

    #[inline]
    pub fn uleb(&mut self) -> Result<u32> {
        Ok(self.leb()?.0)
    }

    pub fn sleb(&mut self) -> Result<i32> {
        let (value, bits) = self.leb()?;
        let unused = 32u32.saturating_sub(bits);
        Ok((value << unused) as i32 >> unused)
    }

    /// An index stored plus one, so that zero is none.
    pub fn optional_index(&mut self) -> Result<Option<u32>> {
        Ok(self.uleb()?.checked_sub(1))
    }

    /// `count` things that each take at least a byte, so that a false count cannot exhaust memory.
    pub fn repeat<T>(&mut self, count: u32, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..count).map(|_| read(self)).collect()
    }
}

#[inline]
pub fn u16_at<const N: usize>(record: &[u8; N], offset: usize) -> u32 {
    u16::from_le_bytes([record[offset], record[offset + 1]]).into()
}

#[inline]
pub fn u32_at<const N: usize>(record: &[u8; N], offset: usize) -> u32 {
    u16_at(record, offset) | u16_at(record, offset + 2) << 16
}

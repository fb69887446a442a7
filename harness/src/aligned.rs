//! Buffers that start on a cache line.

use std::ops::{Deref, DerefMut};

const LINE: usize = 64;
const PAGE: usize = 4096;

/// A slice that starts at a multiple of 64 bytes. The size of `T` must be its alignment.
pub struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Aligned<T> {
    /// `len` default values.
    pub fn new(len: usize) -> Self {
        Self::in_page_quarter(len, 0)
    }

    /// A copy of `values`.
    pub fn from_slice(values: &[T]) -> Self {
        let mut buffer = Self::new(values.len());
        buffer.copy_from_slice(values);
        buffer
    }

    /// `len` default values that start `quarter` KiB into a page.
    ///
    /// A load waits for an earlier store to the same place in another page. So a timed output takes
    /// quarter 0 and its inputs take 1 and 2, where loads stay well clear of recent stores.
    pub fn in_page_quarter(len: usize, quarter: usize) -> Self {
        const { assert!(size_of::<T>() == align_of::<T>() && LINE.is_multiple_of(size_of::<T>())) };
        let mut storage = vec![T::default(); len + PAGE / size_of::<T>()];
        let start =
            (quarter * PAGE / 4).wrapping_sub(storage.as_ptr().addr()) % PAGE / size_of::<T>();
        storage.truncate(start + len);
        Self { storage, start }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.storage[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_start_where_they_say() {
        for len in [0, 1, 1000] {
            for quarter in 0..4 {
                let buffer = Aligned::<u16>::in_page_quarter(len, quarter);
                assert_eq!((buffer.len(), buffer.as_ptr().addr() % PAGE), (len, quarter * 1024));
            }
        }
        assert_eq!(*Aligned::from_slice(&[1.0_f32, 2.0]), [1.0, 2.0]);
    }
}

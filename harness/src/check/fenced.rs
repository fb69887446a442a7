//! Memory with an unreadable page on each side, on systems that can protect pages.

pub use system::Fenced;

#[cfg(any(unix, windows))]
mod system {
    use region::{Allocation, Protection, page};

    pub struct Fenced(Allocation);

    impl Fenced {
        /// At least `size` bytes.
        pub fn new(size: usize) -> Self {
            let page = page::size();
            let whole = size.next_multiple_of(page) + 2 * page;
            let pages = region::alloc(whole, Protection::READ_WRITE).expect("mapping a buffer");
            for offset in [0, pages.len() - page] {
                // SAFETY: the page is part of this new allocation, and `bytes` never includes it.
                unsafe {
                    region::protect(pages.as_ptr::<u8>().add(offset), page, Protection::NONE)
                }
                .expect("protecting a page");
            }
            Self(pages)
        }

        pub fn bytes(&mut self) -> &mut [u8] {
            let page = page::size();
            let len = self.0.len() - 2 * page;
            // SAFETY: the pages between the first and the last are ours, writable and initialised.
            unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr::<u8>().add(page), len) }
        }
    }
}

#[cfg(not(any(unix, windows)))]
mod system {
    use crate::aligned::Aligned;

    pub struct Fenced(Aligned<u8>);

    impl Fenced {
        /// At least `size` bytes.
        pub fn new(size: usize) -> Self {
            Self(Aligned::new(size.next_multiple_of(64)))
        }

        pub fn bytes(&mut self) -> &mut [u8] {
            &mut self.0
        }
    }
}

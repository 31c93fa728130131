//! Buffers by handle.

use tensorite_buffer::Buffer;
use tensorite_graph::{Error, Result};

#[derive(Default)]
pub struct Store {
    slots: Vec<Option<Buffer>>,
    vacant: Vec<u32>,
}

impl Store {
    pub fn insert(&mut self, buffer: Buffer) -> u32 {
        let handle = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.slots[handle as usize] = Some(buffer);
        handle
    }

    pub fn get(&self, handle: u32) -> Result<Buffer> {
        self.slots.get(handle as usize).cloned().flatten().ok_or_else(|| Error::invalid("the tensor is disposed"))
    }

    /// Puts another buffer under a handle that is in use, and gives the old one.
    pub fn replace(&mut self, handle: u32, buffer: Buffer) -> Option<Buffer> {
        Some(std::mem::replace(self.slots.get_mut(handle as usize)?.as_mut()?, buffer))
    }

    pub fn remove(&mut self, handle: u32) -> Option<Buffer> {
        let buffer = self.slots.get_mut(handle as usize)?.take()?;
        self.vacant.push(handle);
        Some(buffer)
    }
}

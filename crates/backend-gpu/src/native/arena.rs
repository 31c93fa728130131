//! GPU memory that is addressed as one range, however large a buffer may be.

use std::sync::mpsc;
use std::time::Duration;

use tensorite_buffer::Charge;
use tensorite_graph::Result;
use tensorite_runtime::Interrupts;

use crate::Gpu;
use crate::plan::Span;

/// How long a wait goes without asking whether the run may go on.
const PATIENCE: Duration = Duration::from_millis(20);

/// Each page holds the tensors that start in it. It is twice as long as the longest, so none has to straddle two.
pub(crate) struct Arena {
    usage: wgpu::BufferUsages,
    pages: Vec<wgpu::Buffer>,
    step: usize,
    len: usize,
    charge: Option<Charge>,
}

impl Arena {
    pub fn new(gpu: &Gpu, usage: wgpu::BufferUsages) -> Arena {
        Arena { usage, pages: Vec::new(), step: gpu.limits.tensor_bytes, len: 0, charge: None }
    }

    pub fn bytes(&self) -> usize {
        self.pages.iter().map(|page| page.size() as usize).sum()
    }

    pub fn holds(&self, len: usize) -> bool {
        len <= self.len
    }

    /// Grows to `len` bytes, and then has other buffers and none of its contents.
    pub fn reserve(&mut self, gpu: &Gpu, len: usize) -> Result<()> {
        if !self.holds(len) {
            // The old pages go first, so that both need not fit the limit.
            (self.pages, self.len, self.charge) = (Vec::new(), 0, None);
            let sizes = (0..len).step_by(self.step).map(|start| (len - start).min(2 * self.step));
            let charge = Charge::new(sizes.clone().sum(), 1)?;
            self.pages = sizes.map(|size| gpu.buffer(size, self.usage)).collect::<Result<_>>()?;
            (self.len, self.charge) = (len, Some(charge));
        }
        Ok(())
    }

    pub fn slice(&self, span: Span) -> wgpu::BufferSlice<'_> {
        let start = (span.offset % self.step) as u64;
        self.pages[span.offset / self.step].slice(start..start + span.padded_len())
    }

    /// Calls `access` once the GPU is done with the pages, while the host can use them.
    pub fn mapped<T>(
        &self,
        gpu: &Gpu,
        mode: wgpu::MapMode,
        interrupts: &Interrupts,
        access: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        gpu.checked(|| {
            for page in &self.pages {
                let sender = sender.clone();
                page.map_async(mode, .., move |outcome| drop(sender.send(outcome)));
            }
        })?;
        let wait = || loop {
            match gpu.device.poll(wgpu::PollType::Wait { submission_index: None, timeout: Some(PATIENCE) }) {
                Ok(_) | Err(wgpu::PollError::Timeout) => {}
                Err(error) => return Err(gpu.failure(error)),
            }
            match receiver.try_recv() {
                Ok(outcome) => return outcome.map_err(|error| gpu.failure(error)),
                Err(_) => interrupts.check()?,
            }
        };
        let outcome = self.pages.iter().try_for_each(|_| wait()).and_then(|()| access());
        // This also withdraws a request that is still waiting.
        let unmapped = gpu.checked(|| self.pages.iter().for_each(wgpu::Buffer::unmap));
        outcome.and_then(|result| unmapped.map(|()| result))
    }
}

pub(crate) fn copy(encoder: &mut wgpu::CommandEncoder, from: wgpu::BufferSlice<'_>, to: wgpu::BufferSlice<'_>) {
    encoder.copy_buffer_to_buffer(from.buffer(), from.offset(), to.buffer(), to.offset(), from.size());
}

//! The GPU's own timestamps around each dispatch of a profiled run.

use std::time::Duration;

use tensorite_graph::{Error, Result};
use tensorite_runtime::Interrupts;
use wgpu::BufferUsages as Usage;

use super::arena::{Arena, copy};
use crate::Gpu;
use crate::plan::{ALIGNMENT, Span};

/// The passes that share a set of queries. Their timestamps take [`ALIGNMENT`] bytes.
const PASSES: usize = ALIGNMENT / 16;

pub(crate) struct Stopwatch {
    passes: usize,
    queries: Vec<wgpu::QuerySet>,
    resolved: Arena,
    downloaded: Arena,
}

impl Stopwatch {
    pub fn new(gpu: &Gpu, passes: usize) -> Result<Stopwatch> {
        if !gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Err(Error::unsupported(format_args!("the GPU ({}) has no timestamps to profile with", gpu.name())));
        }
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 * PASSES as u32 };
        let queries: Vec<_> =
            gpu.checked(|| (0..passes.div_ceil(PASSES)).map(|_| gpu.device.create_query_set(&descriptor)).collect())?;
        let [mut resolved, mut downloaded] =
            [Usage::QUERY_RESOLVE | Usage::COPY_SRC, Usage::MAP_READ | Usage::COPY_DST]
                .map(|usage| Arena::new(gpu, usage));
        resolved.reserve(gpu, queries.len() * ALIGNMENT)?;
        downloaded.reserve(gpu, queries.len() * ALIGNMENT)?;
        Ok(Stopwatch { passes, queries, resolved, downloaded })
    }

    pub fn around(&self, pass: usize) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = 2 * (pass % PASSES) as u32;
        let query_set = &self.queries[pass / PASSES];
        wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    fn span(&self, set: usize) -> Span {
        Span { offset: set * ALIGNMENT, len: 16 * PASSES.min(self.passes - set * PASSES) }
    }

    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        for (set, queries) in self.queries.iter().enumerate() {
            let (span, to) = (self.span(set), self.resolved.slice(self.span(set)));
            encoder.resolve_query_set(queries, 0..span.len as u32 / 8, to.buffer(), to.offset());
            copy(encoder, to, self.downloaded.slice(span));
        }
    }

    /// The time of each pass.
    pub fn read(&self, gpu: &Gpu, interrupts: &Interrupts) -> Result<Vec<Duration>> {
        let (mut times, nanoseconds) = (Vec::new(), f64::from(gpu.queue.get_timestamp_period()));
        self.downloaded.mapped(gpu, wgpu::MapMode::Read, interrupts, || {
            for set in 0..self.queries.len() {
                let bytes =
                    self.downloaded.slice(self.span(set)).get_mapped_range().map_err(|error| gpu.failure(error))?;
                let pairs = bytes.chunks_exact(16).map(bytemuck::pod_read_unaligned::<[u64; 2]>);
                times.extend(
                    pairs.map(|[start, end]| {
                        Duration::from_nanos((end.saturating_sub(start) as f64 * nanoseconds) as u64)
                    }),
                );
            }
            Ok(times)
        })
    }
}

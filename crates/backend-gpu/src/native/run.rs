//! One session's memory on the GPU, and running a plan in it: one command buffer, and one read back.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tensorite_buffer::Charge;
use tensorite_graph::{Function, Result};
use tensorite_runtime::{Interrupts, Timing};
use wgpu::BufferUsages as Usage;

use super::arena::{Arena, copy};
use super::stopwatch::Stopwatch;
use crate::Gpu;
use crate::adapter::{Run, Submission};
use crate::plan::{Binding, Dispatch, Plan, Span, check_fault, host_len};
use crate::weights::on_gpu;

pub(crate) struct Loaded {
    plan: Plan,
    parameters: wgpu::Buffer,
    /// For each dispatch, its pipeline and its weights in their order.
    shaders: Vec<(wgpu::ComputePipeline, Vec<Arc<wgpu::Buffer>>)>,
}

pub(crate) struct Runner {
    gpu: Arc<Gpu>,
    arena: Arena,
    uploads: Arena,
    downloads: Arena,
    /// For each plan by its address, which its weak handle keeps from being used again, a group for each dispatch.
    bind_groups: HashMap<usize, (Weak<Loaded>, Vec<wgpu::BindGroup>)>,
}

impl Run for Runner {
    type Loaded = Loaded;
    type Memory = (wgpu::Buffer, Charge);
    const KEEPS: bool = true;

    fn new(gpu: Arc<Gpu>) -> Runner {
        let arena = Arena::new(&gpu, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST);
        let uploads = Arena::new(&gpu, Usage::MAP_WRITE | Usage::COPY_SRC);
        let downloads = Arena::new(&gpu, Usage::MAP_READ | Usage::COPY_DST);
        Runner { gpu, arena, uploads, downloads, bind_groups: HashMap::new() }
    }

    fn load(gpu: &Arc<Gpu>, mut plan: Plan, function: &Function) -> Result<Loaded> {
        let load = |dispatch: &mut Dispatch| {
            let weights = dispatch.bindings.iter().filter_map(|binding| match binding {
                Binding::Weights(constant) => Some(on_gpu(gpu, constant, |bytes| gpu.upload(bytes, Usage::STORAGE))),
                Binding::Arena(_) => None,
            });
            let pipeline = gpu.pipeline(&std::mem::take(&mut dispatch.source));
            let both = pipeline.and_then(|pipeline| Ok((pipeline, weights.collect::<Result<_>>()?)));
            both.map_err(|error| error.within(function.describe(dispatch.timing.step)))
        };
        let shaders = plan.dispatches.iter_mut().map(load).collect::<Result<_>>()?;
        Ok(Loaded { parameters: gpu.upload(bytemuck::cast_slice(&plan.parameters), Usage::UNIFORM)?, plan, shaders })
    }

    fn bytes(&self) -> usize {
        self.arena.bytes() + self.uploads.bytes() + self.downloads.bytes()
    }

    fn reserve(&mut self, loaded: &Arc<Loaded>) -> Result<()> {
        if !self.arena.holds(loaded.plan.arena_len) {
            self.bind_groups.clear();
        }
        if self.bind_groups.contains_key(&Arc::as_ptr(loaded).addr()) {
            return Ok(());
        }
        self.bind_groups.retain(|_, (loaded, _)| loaded.strong_count() > 0);
        self.arena.reserve(&self.gpu, loaded.plan.arena_len)?;
        let groups = self.gpu.checked(|| (0..loaded.shaders.len()).map(|index| self.bind(loaded, index)).collect())?;
        self.bind_groups.insert(Arc::as_ptr(loaded).addr(), (Arc::downgrade(loaded), groups));
        Ok(())
    }

    fn run(&mut self, loaded: &Arc<Loaded>, submission: Submission<'_, Self::Memory>) -> Result<()> {
        let (Submission { inputs, outputs, kept, interrupts, function, timings }, plan) = (submission, &loaded.plan);
        let kept = |position: usize| kept.get(position).copied().flatten().map(|(buffer, _)| buffer.slice(..));
        let kept_output = |position: usize| kept(plan.inputs.len() + position);
        interrupts.check()?;
        // Another plan may have moved the arena since this one was reserved for.
        self.reserve(loaded)?;
        self.uploads.reserve(&self.gpu, host_len(&plan.inputs))?;
        self.downloads.reserve(&self.gpu, host_len(&plan.outputs))?;
        let (gpu, groups) = (&*self.gpu, &self.bind_groups[&Arc::as_ptr(loaded).addr()].1);
        self.uploads.mapped(gpu, wgpu::MapMode::Write, interrupts, || {
            let mut sent = plan.inputs.iter().zip(inputs).enumerate().filter(|(position, _)| kept(*position).is_none());
            sent.try_for_each(|(_, (transfer, input))| {
                let mut view =
                    self.uploads.slice(transfer.host).get_mapped_range_mut().map_err(|error| gpu.failure(error))?;
                view.slice(..transfer.host.len).copy_from_slice(input.bytes());
                Ok(())
            })
        })?;

        let stopwatch = timings.is_some().then(|| Stopwatch::new(gpu, plan.dispatches.len())).transpose()?;
        gpu.checked(|| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            for (position, input) in plan.inputs.iter().enumerate() {
                let from = kept(position).unwrap_or_else(|| self.uploads.slice(input.host));
                copy(&mut encoder, from, self.arena.slice(input.device));
            }
            if let Some(fault) =
                plan.outputs.last().filter(|_| plan.has_fault).map(|fault| self.arena.slice(fault.device))
            {
                encoder.clear_buffer(fault.buffer(), fault.offset(), Some(fault.size()));
            }
            // Only a pass has timestamps, so a profile takes one for each dispatch.
            let per_pass = if stopwatch.is_some() { 1 } else { groups.len().max(1) };
            for first in (0..groups.len()).step_by(per_pass) {
                let timestamp_writes = stopwatch.as_ref().map(|stopwatch| stopwatch.around(first));
                let mut pass =
                    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
                for (index, group) in groups.iter().enumerate().skip(first).take(per_pass) {
                    let [across, down] = plan.dispatches[index].workgroups;
                    pass.set_pipeline(&loaded.shaders[index].0);
                    pass.set_bind_group(0, group, &[]);
                    pass.dispatch_workgroups(across, down, 1);
                }
            }
            stopwatch.iter().for_each(|stopwatch| stopwatch.resolve(&mut encoder));
            for (position, output) in plan.outputs.iter().enumerate() {
                let to = kept_output(position).unwrap_or_else(|| self.downloads.slice(output.host));
                copy(&mut encoder, self.arena.slice(output.device), to);
            }
            gpu.queue.submit([encoder.finish()]);
        })?;

        self.downloads.mapped(gpu, wgpu::MapMode::Read, interrupts, || {
            let read = |span: Span| self.downloads.slice(span).get_mapped_range().map_err(|error| gpu.failure(error));
            if let Some(fault) = plan.outputs.last().filter(|_| plan.has_fault) {
                check_fault(&read(fault.host)?, function)?;
            }
            let pairs = plan.outputs.iter().zip(outputs).enumerate();
            pairs.filter(|(position, _)| kept_output(*position).is_none()).try_for_each(|(_, (transfer, output))| {
                output.bytes_mut()?.copy_from_slice(&read(transfer.host)?[..transfer.host.len]);
                Ok(())
            })
        })?;
        if let Some((stopwatch, timings)) = stopwatch.zip(timings) {
            let times = stopwatch.read(gpu, interrupts)?;
            timings.extend(
                plan.dispatches.iter().zip(times).map(|(dispatch, time)| Timing { time, ..dispatch.timing.clone() }),
            );
        }
        Ok(())
    }

    fn allocate(&self, len: usize) -> Result<Self::Memory> {
        let charge = Charge::new(len, 1)?;
        Ok((self.gpu.buffer(len.next_multiple_of(16), Usage::COPY_SRC | Usage::COPY_DST)?, charge))
    }

    fn write(&self, (buffer, _): &Self::Memory, bytes: &[u8]) -> Result<()> {
        self.gpu.fill(buffer, bytes)
    }

    fn read(&mut self, (buffer, _): &Self::Memory, bytes: &mut [u8], interrupts: &Interrupts) -> Result<()> {
        let (gpu, span) = (&*self.gpu, Span { offset: 0, len: bytes.len() });
        self.downloads.reserve(gpu, buffer.size() as usize)?;
        gpu.checked(|| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            copy(&mut encoder, buffer.slice(..), self.downloads.slice(span));
            gpu.queue.submit([encoder.finish()]);
        })?;
        self.downloads.mapped(gpu, wgpu::MapMode::Read, interrupts, || {
            let view = self.downloads.slice(span).get_mapped_range().map_err(|error| gpu.failure(error))?;
            bytes.copy_from_slice(&view[..span.len]);
            Ok(())
        })
    }
}

impl Runner {
    fn bind(&self, loaded: &Loaded, index: usize) -> wgpu::BindGroup {
        let (dispatch, (pipeline, weights)) = (&loaded.plan.dispatches[index], &loaded.shaders[index]);
        let mut weights = weights.iter();
        let start = dispatch.parameters.offset as u64;
        let tensors = dispatch.bindings.iter().map(|binding| match binding {
            Binding::Arena(span) => self.arena.slice(*span),
            Binding::Weights(_) => weights.next().expect("each was loaded").slice(..),
        });
        let slices: Vec<_> = [loaded.parameters.slice(start..start + dispatch.parameters.padded_len())]
            .into_iter()
            .chain(tensors)
            .collect();
        let entries = (0..).zip(&slices).map(|(binding, slice)| {
            let (buffer, offset, size) = (slice.buffer(), slice.offset(), wgpu::BufferSize::new(slice.size()));
            wgpu::BindGroupEntry {
                binding,
                resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size }),
            }
        });
        let (layout, entries) = (pipeline.get_bind_group_layout(0), entries.collect::<Vec<_>>());
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        })
    }
}

//! A GPU that wgpu has opened, with the pipelines that all models share.

mod arena;
mod run;
mod stopwatch;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pollster::block_on;
use tensorite_graph::{Error, ErrorKind, Result};

use crate::GpuLimits;
pub(crate) use run::Runner;

/// More pipelines than this are dropped from the cache. Plans keep their own.
const MOST_PIPELINES: usize = 4096;

/// An open adapter.
pub struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) limits: GpuLimits,
    name: String,
    /// Why the device stopped working.
    lost: Arc<OnceLock<String>>,
    /// By their source.
    pipelines: Mutex<HashMap<String, wgpu::ComputePipeline>>,
}

impl Gpu {
    /// The one that the process shares. It is opened on first use, and again once it has been lost.
    pub fn shared() -> Result<Arc<Gpu>> {
        static SHARED: Mutex<Option<Arc<Gpu>>> = Mutex::new(None);
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        match shared.as_ref().filter(|gpu| gpu.lost.get().is_none()) {
            Some(gpu) => Ok(Arc::clone(gpu)),
            None => Ok(Arc::clone(shared.insert(Arc::new(Gpu::open()?)))),
        }
    }

    /// Opens the fastest adapter.
    pub fn open() -> Result<Gpu> {
        let missing = |cause: &dyn std::fmt::Display| {
            Error::unsupported(format_args!("a GPU was asked for, but none can be used: {cause}"))
        };
        if wgpu::Instance::enabled_backend_features().is_empty() {
            return Err(missing(&"this build has no GPU API for this system"));
        }
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = block_on(wgpu::Instance::new(descriptor).request_adapter(&options))
            .map_err(|_| missing(&"no Vulkan, Metal or DirectX 12 driver offers one"))?;
        let (info, allowed) = (adapter.get_info(), adapter.limits());
        if !wgpu::Limits::downlevel_defaults().check_limits(&allowed)
            || allowed.max_storage_buffers_per_shader_stage < 8
        {
            return Err(missing(&format_args!("{} has too few resources for compute shaders", info.name)));
        }
        let limits = GpuLimits::new(
            allowed.max_buffer_size,
            allowed.max_storage_buffer_binding_size,
            allowed.max_storage_buffers_per_shader_stage,
            allowed.max_compute_workgroups_per_dimension,
        );
        let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: allowed,
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        }))
        .map_err(|error| missing(&error))?;
        let lost = Arc::new(OnceLock::new());
        let [on_loss, on_error] = [&lost; 2].map(Arc::clone);
        device.set_device_lost_callback(move |reason, cause| drop(on_loss.set(format!("{reason:?} {cause}"))));
        // The default handler panics.
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        let name = format!("{} through {:?}", info.name, info.backend);
        Ok(Gpu { device, queue, limits, name, lost, pipelines: Mutex::default() })
    }

    /// The same adapter as if it allowed less, for tests.
    #[must_use]
    pub fn with_limits(self, limits: GpuLimits) -> Gpu {
        Gpu { limits, ..self }
    }

    /// Makes the device fail as a driver's reset would, for tests.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    /// The adapter and its API, for people to read.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many pipelines it has compiled and still holds.
    pub fn pipelines(&self) -> usize {
        self.pipelines.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    pub(crate) fn failure(&self, cause: impl std::fmt::Display) -> Error {
        let cause = self.lost.get().map_or(cause.to_string(), |why| format!("the device is lost ({})", why.trim()));
        Error::unsupported(format_args!("the GPU ({}) failed: {cause}", self.name))
    }

    /// Does `work`, and fails if wgpu reports an error meanwhile.
    pub(crate) fn checked<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        use wgpu::ErrorFilter::*;
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let result = work();
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())).collect();
        match (errors.first(), self.lost.get()) {
            (None, None) => Ok(result),
            (Some(wgpu::Error::OutOfMemory { .. }), None) => {
                Err(Error::new(ErrorKind::Limit, format_args!("the GPU ({}) is out of memory", self.name)))
            }
            (error, _) => Err(self.failure(error.map(ToString::to_string).unwrap_or_default())),
        }
    }

    pub(crate) fn buffer(&self, bytes: usize, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        self.checked(|| self.device.create_buffer(&descriptor))
    }

    /// A buffer that starts with `bytes`, and is whole vectors long.
    pub(crate) fn upload(&self, bytes: &[u8], usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(bytes.len().next_multiple_of(16), usage | wgpu::BufferUsages::COPY_DST)?;
        self.fill(&buffer, bytes).map(|()| buffer)
    }

    /// Writes `bytes` and then zeros, ahead of the next submission.
    pub(crate) fn fill(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Result<()> {
        self.checked(|| {
            let size = wgpu::BufferSize::new(buffer.size());
            if let Some(mut staged) = size.and_then(|size| self.queue.write_buffer_with(buffer, 0, size)) {
                staged.slice(..bytes.len()).copy_from_slice(bytes);
                staged.slice(bytes.len()..).fill(0);
            }
        })
    }

    pub(crate) fn pipeline(&self, source: &str) -> Result<wgpu::ComputePipeline> {
        let cache = || self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = cache().get(source) {
            return Ok(pipeline.clone());
        }
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) };
        let mut made = None;
        let compiled = self.checked(|| made.insert(self.device.create_shader_module(descriptor)).clone());
        // The error itself does not say what is wrong with the text.
        let messages = || made.iter().flat_map(|module| block_on(module.get_compilation_info()).messages);
        let module = compiled.map_err(|error| messages().fold(error, |error, own| error.within(own.message)))?;
        let pipeline = self.checked(|| {
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &module,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        })?;
        let mut cache = cache();
        if cache.len() >= MOST_PIPELINES {
            cache.clear();
        }
        cache.insert(source.into(), pipeline.clone());
        Ok(pipeline)
    }
}

//! The WebGPU device that a page lends; `bindings/node/browser/webgpu.mjs` is the other half.
//!
//! wgpu would bring generated bindings, and its waits are promises. Here one import suspends the module instead.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};

use serde_json::{Value as Json, json};
use tensorite_buffer::Charge;
use tensorite_graph::{Error, Function, Result};
use tensorite_runtime::Interrupts;

use crate::adapter::{GpuLimits, Run, Submission};
use crate::plan::{Binding, Plan, Span, Transfer, check_fault, host_len};
use crate::weights::on_gpu;

#[link(wasm_import_module = "gpu")]
unsafe extern "C" {
    /// The arguments of [`GpuLimits::new`], by their position.
    safe fn limit(position: u32) -> f64;
    fn upload(bytes: *const u8, len: usize) -> u32;
    /// Takes a plan as JSON.
    fn load(text: *const u8, len: usize) -> u32;
    safe fn release(handle: u32);
    /// Fills an input.
    fn write(plan: u32, input: usize, bytes: *const u8, len: usize);
    /// Runs a plan and waits. It gives 0 if anything has failed so far, and the page keeps the cause.
    safe fn submit(plan: u32) -> u32;
    fn read(plan: u32, output: usize, bytes: *mut u8, len: usize);
}

/// The page's device.
pub struct Gpu {
    pub(crate) limits: GpuLimits,
}

impl Gpu {
    /// The page opens it before the module starts.
    pub fn shared() -> Result<Arc<Gpu>> {
        static SHARED: LazyLock<Arc<Gpu>> = LazyLock::new(|| {
            Arc::new(Gpu { limits: GpuLimits::new(limit(0) as u64, limit(1) as u64, limit(2) as u32, limit(3) as u32) })
        });
        Ok(Arc::clone(&SHARED))
    }

    /// The API, since a browser says little of the adapter.
    pub fn name(&self) -> &str {
        "WebGPU"
    }
}

/// A buffer or a plan of the page's.
struct Handle(u32);

impl Handle {
    fn of_bytes(bytes: &[u8]) -> Handle {
        // SAFETY: the page reads only these bytes.
        Handle(unsafe { upload(bytes.as_ptr(), bytes.len()) })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        release(self.0);
    }
}

pub(crate) struct Loaded {
    handle: Handle,
    plan: Plan,
    _buffers: Vec<Arc<Handle>>,
}

/// The page keeps the arena, which this counts.
pub(crate) struct Runner {
    bytes: usize,
    charge: Option<Charge>,
}

impl Run for Runner {
    type Loaded = Loaded;
    type Memory = Infallible;
    const KEEPS: bool = false;

    fn new(_: Arc<Gpu>) -> Runner {
        Runner { bytes: 0, charge: None }
    }

    fn load(gpu: &Arc<Gpu>, plan: Plan, _: &Function) -> Result<Loaded> {
        let mut buffers = vec![Arc::new(Handle::of_bytes(bytemuck::cast_slice(&plan.parameters)))];
        let span = |span: Span| json!([span.offset, span.padded_len()]);
        let mut dispatches = Vec::new();
        for dispatch in &plan.dispatches {
            let bind = |binding: &Binding| match binding {
                Binding::Arena(own) => Ok(span(*own)),
                Binding::Weights(constant) => {
                    buffers.push(on_gpu(gpu, constant, |bytes| Ok(Handle::of_bytes(bytes)))?);
                    Ok(buffers[buffers.len() - 1].0.into())
                }
            };
            let bindings = dispatch.bindings.iter().map(bind).collect::<Result<Json>>()?;
            let (source, parameters, workgroups) = (&dispatch.source, span(dispatch.parameters), dispatch.workgroups);
            dispatches.push(
                json!({"source": source, "parameters": parameters, "bindings": bindings, "workgroups": workgroups}),
            );
        }
        let [inputs, outputs] = [&plan.inputs, &plan.outputs].map(|transfers| {
            transfers.iter().map(|Transfer { device, host }| json!([span(*device), span(*host)])).collect::<Json>()
        });
        let text = json!({
            "dispatches": dispatches, "parameters": buffers[0].0, "inputs": inputs, "outputs": outputs,
            "hasFault": plan.has_fault, "arenaLength": plan.arena_len, "outputLength": host_len(&plan.outputs),
            "pageStep": gpu.limits.tensor_bytes,
        })
        .to_string();
        // SAFETY: the page reads only these bytes.
        Ok(Loaded { handle: Handle(unsafe { load(text.as_ptr(), text.len()) }), plan, _buffers: buffers })
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn reserve(&mut self, loaded: &Arc<Loaded>) -> Result<()> {
        let more = (loaded.plan.arena_len + host_len(&loaded.plan.outputs)).saturating_sub(self.bytes);
        self.charge.get_or_insert_default().add(more, 1)?;
        self.bytes += more;
        Ok(())
    }

    fn run(&mut self, loaded: &Arc<Loaded>, submission: Submission<'_, Infallible>) -> Result<()> {
        let (Submission { inputs, outputs, interrupts, function, .. }, plan) = (submission, loaded.handle.0);
        interrupts.check()?;
        for (position, input) in inputs.enumerate() {
            // SAFETY: the page reads only these bytes.
            unsafe { write(plan, position, input.bytes().as_ptr(), input.bytes().len()) };
        }
        if submit(plan) == 0 {
            return Err(Error::unsupported("the GPU failed"));
        }
        // SAFETY: the page writes only these bytes.
        let fetch =
            |position: usize, bytes: &mut [u8]| unsafe { read(plan, position, bytes.as_mut_ptr(), bytes.len()) };
        if loaded.plan.has_fault {
            let mut fault = [0; 16];
            fetch(outputs.len(), &mut fault);
            check_fault(&fault, function)?;
        }
        outputs
            .iter_mut()
            .enumerate()
            .try_for_each(|(position, output)| output.bytes_mut().map(|bytes| fetch(position, bytes)))
    }

    fn allocate(&self, _: usize) -> Result<Infallible> {
        Err(Error::unsupported("a page cannot keep a tensor on the GPU"))
    }

    fn write(&self, memory: &Infallible, _: &[u8]) -> Result<()> {
        match *memory {}
    }

    fn read(&mut self, memory: &Infallible, _: &mut [u8], _: &Interrupts) -> Result<()> {
        match *memory {}
    }
}

//! `TfLiteContext` and `TfLiteNode`, with the functions on their opaque forms.
//!
//! Each use of an op has a context of its own, whose tensors are its inputs, its outputs and its temporaries.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use tensorite::{CustomNode, Error, ErrorKind, Result};

use crate::array::Array;
use crate::boundary::{Handle, Reporter, Status, Text, call, int, items, nth, required, status};
use crate::tensor::{RawTensor, Tensors};

unsafe extern "C" {
    fn tensorite_report(context: *mut c_void, format: *const c_char, ...);
    /// Takes a context, a format and a `va_list`. Only C calls it.
    fn tensorite_report_list();
}

/// What a context's `impl_` points to. variadic.c calls the first field.
#[repr(C)]
struct Private {
    sink: extern "C" fn(&Context, Text),
    reporter: Reporter,
    inputs: usize,
    /// The room at `tensors`, which must not move.
    capacity: usize,
}

/// Stands in for functions with any further arguments, which C lets a callee ignore.
type Refusal = extern "C" fn(Option<&Context>) -> Status;

#[repr(C)]
pub struct Context {
    pub tensors_size: usize,
    get_execution_plan: Refusal,
    tensors: *mut RawTensor,
    private: Box<Private>,
    resize_tensor: extern "C" fn(Option<&Context>, Option<&mut RawTensor>, Array<c_int>) -> Status,
    report_error: unsafe extern "C" fn(*mut c_void, *const c_char, ...),
    add_tensors: extern "C" fn(Option<&mut Context>, c_int, Option<&mut c_int>) -> Status,
    get_node_and_registration: Refusal,
    replace_node_subsets: Refusal,
    recommended_num_threads: c_int,
    get_external_context: extern "C" fn() -> *mut c_void,
    set_external_context: Refusal,
    allow_fp32_relax_to_fp16: bool,
    profiler: *mut c_void,
    /// TFLite leaves these null too: they are for microcontrollers.
    micro_allocators: [usize; 5],
    preview_delegate_partitioning: Refusal,
    micro_tensor_getters: [usize; 2],
    get_model_metadata: Refusal,
    acquire_subgraph_context: Refusal,
    release_subgraph_context: Refusal,
}

#[derive(Default)]
#[repr(C)]
pub struct Node {
    pub inputs: Array<c_int>,
    pub outputs: Array<c_int>,
    pub intermediates: Array<c_int>,
    pub temporaries: Array<c_int>,
    pub user_data: *mut c_void,
    pub builtin_data: *mut c_void,
    pub custom_initial_data: *const u8,
    pub custom_initial_data_size: c_int,
    pub delegate: *mut c_void,
    pub might_have_side_effect: bool,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Context>() == 200 && size_of::<Node>() == 80);
#[cfg(target_pointer_width = "32")]
const _: () = assert!(size_of::<Context>() == 100 && size_of::<Node>() == 40);

impl Handle for Context {
    const NAME: &str = "context";

    fn reporter(&self) -> Reporter {
        self.private.reporter
    }
}

impl Handle for Node {
    const NAME: &str = "node";
}

impl Context {
    /// A context over `tensors`, which are the node's inputs, then its outputs, then spare ones.
    pub fn new(tensors: &mut Tensors, node: &CustomNode, threads: c_int, reporter: Reporter) -> Context {
        let (inputs, capacity, tensors) = (node.inputs.len(), tensors.all().len(), tensors.pointer(0));
        Context {
            tensors_size: inputs + node.outputs.len(),
            get_execution_plan: refuse,
            tensors,
            private: Box::new(Private { sink, reporter, inputs, capacity }),
            resize_tensor: TfLiteOpaqueContextResizeTensor,
            report_error: tensorite_report,
            add_tensors,
            get_node_and_registration: refuse,
            replace_node_subsets: refuse,
            recommended_num_threads: threads,
            get_external_context: no_external_context,
            set_external_context: refuse,
            allow_fp32_relax_to_fp16: false,
            profiler: null_mut(),
            micro_allocators: [0; 5],
            preview_delegate_partitioning: refuse,
            micro_tensor_getters: [0; 2],
            get_model_metadata: refuse,
            acquire_subgraph_context: refuse,
            release_subgraph_context: refuse,
        }
    }

    /// Gives an output or a temporary the memory that its type and shape ask for.
    pub fn allocate_data(&self, tensor: &mut RawTensor) -> Result<()> {
        if (self.tensors..self.tensors.wrapping_add(self.private.inputs)).contains(&std::ptr::from_mut(tensor)) {
            return Err(tensor.error("is an input, which an op cannot resize"));
        }
        tensor.reclaim();
        tensor.needed_bytes()?.map_or(Ok(()), |size| tensor.reallocate(size))
    }

    /// Null for -1, which stands for an input that is left out.
    fn tensor(&self, index: c_int) -> Result<*mut RawTensor> {
        match usize::try_from(index) {
            Ok(index) if index < self.tensors_size => Ok(self.tensors.wrapping_add(index)),
            _ if index == -1 => Ok(null_mut()),
            _ => Err(Error::invalid(format_args!("there is no tensor {index}; the count is {}", self.tensors_size))),
        }
    }
}

extern "C" fn sink(context: &Context, message: Text) {
    context.reporter().report(message.get("message").unwrap_or_default().to_string_lossy());
}

extern "C" fn refuse(context: Option<&Context>) -> Status {
    status("TfLiteContext", context, |_| Err(Error::unsupported("a custom op can reach only its own tensors")))
}

extern "C" fn no_external_context() -> *mut c_void {
    null_mut()
}

extern "C" fn add_tensors(context: Option<&mut Context>, count: c_int, first: Option<&mut c_int>) -> Status {
    status("AddTensors", context, |context| {
        let room = context.private.capacity - context.tensors_size;
        let full =
            || Error::new(ErrorKind::Limit, format_args!("cannot add {count} tensors; there is room for {room}"));
        let count = usize::try_from(count).ok().filter(|&count| count <= room).ok_or_else(full)?;
        if let Some(first) = first {
            *first = int(context.tensors_size)?;
        }
        context.tensors_size += count;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextResizeTensor(
    context: Option<&Context>,
    tensor: Option<&mut RawTensor>,
    dims: Array<c_int>,
) -> Status {
    status("TfLiteOpaqueContextResizeTensor", context, |context| {
        let (tensor, dims) = (required(tensor, "tensor")?, required((!dims.is_null()).then_some(dims), "shape")?);
        match tensor.dims.is_same(&dims) {
            true => std::mem::forget(dims),
            false => tensor.dims = dims,
        }
        context.allocate_data(tensor)
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextGetOpaqueTensor(context: Option<&Context>, index: c_int) -> *mut RawTensor {
    call("TfLiteOpaqueContextGetOpaqueTensor", context, |context| context.tensor(index)).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetInput(context: Option<&Context>, node: Option<&Node>, index: c_int) -> *mut RawTensor {
    let input = |context: &Context| context.tensor(*nth(required(node, "node")?.inputs.as_slice(), index, "input")?);
    call("TfLiteOpaqueNodeGetInput", context, input).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetOutput(
    context: Option<&Context>,
    node: Option<&Node>,
    index: c_int,
) -> *mut RawTensor {
    let output = |context: &Context| context.tensor(*nth(required(node, "node")?.outputs.as_slice(), index, "output")?);
    call("TfLiteOpaqueNodeGetOutput", context, output).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeNumberOfInputs(node: Option<&Node>) -> c_int {
    call("TfLiteOpaqueNodeNumberOfInputs", node, |node| int(node.inputs.as_slice().len())).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeNumberOfOutputs(node: Option<&Node>) -> c_int {
    call("TfLiteOpaqueNodeNumberOfOutputs", node, |node| int(node.outputs.as_slice().len())).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetUserData(node: Option<&Node>) -> *mut c_void {
    call("TfLiteOpaqueNodeGetUserData", node, |node| Ok(node.user_data)).unwrap_or_default()
}

/// Gives C an array through two out-parameters.
fn hand_over<T>(values: &[T], data: Option<&mut *const T>, count: Option<&mut c_int>) -> Result<()> {
    (*required(data, "result")?, *required(count, "result")?) = (values.as_ptr(), int(values.len())?);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetCustomInitialData(
    node: Option<&Node>,
    data: Option<&mut *const u8>,
    size: Option<&mut c_int>,
) -> Status {
    status("TfLiteOpaqueNodeGetCustomInitialData", node, |node| {
        // SAFETY: the op's instance holds these bytes.
        hand_over(unsafe { items(node.custom_initial_data, node.custom_initial_data_size, "options") }?, data, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeInputs(
    node: Option<&Node>,
    indices: Option<&mut *const c_int>,
    count: Option<&mut c_int>,
) -> Status {
    status("TfLiteOpaqueNodeInputs", node, |node| hand_over(node.inputs.as_slice(), indices, count))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeOutputs(
    node: Option<&Node>,
    indices: Option<&mut *const c_int>,
    count: Option<&mut c_int>,
) -> Status {
    status("TfLiteOpaqueNodeOutputs", node, |node| hand_over(node.outputs.as_slice(), indices, count))
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
macro_rules! jump {
    () => {
        "tail {}"
    };
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "riscv32", target_arch = "riscv64")))]
macro_rules! jump {
    () => {
        "b {}"
    };
}

/// A Rust library exports only Rust functions, so this one and the next jump to C with their arguments untouched.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueContextReportError() {
    std::arch::naked_asm!(jump!(), sym tensorite_report)
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueContextReportErrorVa() {
    std::arch::naked_asm!(jump!(), sym tensorite_report_list)
}

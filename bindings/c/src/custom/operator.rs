//! `TfLiteOperator`: an op's name and callbacks.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ops::RangeInclusive;

use tensorite::{Error, Result};

use super::context::{Context, Node};
use crate::boundary::{Handle, OK, Status, Text, UserData, call, delete, required, update};

/// `kTfLiteBuiltinCustom`.
const CUSTOM: c_int = 32;

type Init = Option<unsafe extern "C" fn(*mut Context, *const u8, usize) -> *mut c_void>;
type Free = Option<unsafe extern "C" fn(*mut Context, *mut c_void)>;
type NodeCallback = Option<unsafe extern "C" fn(*mut Context, *mut Node) -> Status>;
type InitWithData = Option<unsafe extern "C" fn(UserData, *mut Context, *const u8, usize) -> *mut c_void>;
type FreeWithData = Option<unsafe extern "C" fn(UserData, *mut Context, *mut c_void)>;
type NodeCallbackWithData = Option<unsafe extern "C" fn(UserData, *mut Context, *mut Node) -> Status>;

/// The start of `TfLiteRegistration`. The rest differs between releases, and clients leave it unset.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Registration {
    init: Init,
    free: Free,
    prepare: NodeCallback,
    invoke: NodeCallback,
}

/// Where both forms of a callback are set, the one with user data is called. Each method needs a live context and node.
#[derive(Clone, Copy, Default)]
pub struct Callbacks {
    pub plain: Registration,
    pub user_data: UserData,
    pub init: InitWithData,
    pub free: FreeWithData,
    pub prepare: NodeCallbackWithData,
    pub invoke: NodeCallbackWithData,
}

/// Calls whichever form of a callback is set.
macro_rules! either {
    ($callbacks:ident.$name:ident($($argument:expr),*)) => {
        match ($callbacks.$name, $callbacks.plain.$name) {
            (Some(callback), _) => Some(callback($callbacks.user_data, $($argument),*)),
            (None, Some(callback)) => Some(callback($($argument),*)),
            (None, None) => None,
        }
    };
}

impl Callbacks {
    pub unsafe fn init(&self, context: *mut Context, options: *const u8, size: usize) -> *mut c_void {
        // SAFETY: the arguments are live, by the contract of these methods.
        unsafe { either!(self.init(context, options, size)) }.unwrap_or_default()
    }

    pub unsafe fn free(&self, context: *mut Context, state: *mut c_void) {
        // SAFETY: as in `init`.
        unsafe { either!(self.free(context, state)) };
    }

    pub unsafe fn prepare(&self, context: *mut Context, node: *mut Node) -> Status {
        // SAFETY: as in `init`.
        unsafe { either!(self.prepare(context, node)) }.unwrap_or(OK)
    }

    pub unsafe fn invoke(&self, context: *mut Context, node: *mut Node) -> Option<Status> {
        // SAFETY: as in `init`.
        unsafe { either!(self.invoke(context, node)) }
    }
}

pub struct Operator {
    code: c_int,
    name: Option<CString>,
    version: c_int,
    callbacks: Callbacks,
}

impl Handle for Operator {
    const NAME: &str = "operator";
}

/// The code for some versions of one op.
#[derive(Clone)]
pub struct Implementation {
    pub(super) name: String,
    pub(super) versions: RangeInclusive<i32>,
    pub(super) callbacks: Callbacks,
}

pub fn builtin_refusal(code: c_int) -> Error {
    Error::unsupported(format_args!("builtin op {code} cannot be replaced; only custom ops can be supplied"))
}

impl Operator {
    pub(super) fn implementation(&self) -> Result<Implementation> {
        // TFLite goes by the name if there is one, whatever the code.
        if self.name.is_none() && self.code != CUSTOM {
            return Err(builtin_refusal(self.code));
        }
        let name = required(self.name.as_ref(), "name of a custom operator")?.to_string_lossy().into();
        Ok(Implementation { name, versions: self.version..=self.version, callbacks: self.callbacks })
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorCreate(code: c_int, name: Text, version: c_int, user_data: UserData) -> Box<Operator> {
    let name = name.get("name").ok().map(CString::from);
    Box::new(Operator { code, name, version, callbacks: Callbacks { user_data, ..Callbacks::default() } })
}

/// The name that this function has in TFLite 2.17.
#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorCreateWithData(code: c_int, name: Text, version: c_int, data: UserData) -> Box<Operator> {
    TfLiteOperatorCreate(code, name, version, data)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorDelete(operator: Option<Box<Operator>>) {
    delete("TfLiteOperatorDelete", operator);
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorGetBuiltInCode(operator: Option<&Operator>) -> c_int {
    call("TfLiteOperatorGetBuiltInCode", operator, |operator| Ok(operator.code)).unwrap_or(CUSTOM)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorGetCustomName(operator: Option<&Operator>) -> *const c_char {
    let name = call("TfLiteOperatorGetCustomName", operator, |operator| Ok(operator.name.as_deref()));
    name.ok().flatten().map_or(std::ptr::null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorGetVersion(operator: Option<&Operator>) -> c_int {
    call("TfLiteOperatorGetVersion", operator, |operator| Ok(operator.version)).unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorGetUserData(operator: Option<&Operator>) -> UserData {
    call("TfLiteOperatorGetUserData", operator, |operator| Ok(operator.callbacks.user_data)).unwrap_or_default()
}

/// Defines the two setters of each callback.
macro_rules! setters {
    ($($field:ident: $plain:ident($Plain:ty), $with_data:ident($WithData:ty);)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $plain(operator: Option<&mut Operator>, callback: $Plain) {
            update(stringify!($plain), operator, |operator| operator.callbacks.plain.$field = callback);
        }

        #[unsafe(no_mangle)]
        extern "C" fn $with_data(operator: Option<&mut Operator>, callback: $WithData) -> Status {
            update(stringify!($with_data), operator, |operator| operator.callbacks.$field = callback)
        }
    )*};
}

setters! {
    init: TfLiteOperatorSetInit(Init), TfLiteOperatorSetInitWithData(InitWithData);
    free: TfLiteOperatorSetFree(Free), TfLiteOperatorSetFreeWithData(FreeWithData);
    prepare: TfLiteOperatorSetPrepare(NodeCallback), TfLiteOperatorSetPrepareWithData(NodeCallbackWithData);
    invoke: TfLiteOperatorSetInvoke(NodeCallback), TfLiteOperatorSetInvokeWithData(NodeCallbackWithData);
}

/// Only TFLite's asynchronous runner calls this kernel, and there is none here.
#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorSetAsyncKernel(operator: Option<&mut Operator>, _kernel: *const c_void) {
    update("TfLiteOperatorSetAsyncKernel", operator, |_| ());
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorSetAsyncKernelWithData(operator: Option<&mut Operator>, _kernel: *const c_void) -> Status {
    update("TfLiteOperatorSetAsyncKernelWithData", operator, |_| ())
}

/// This allows an output to share an input's memory, which it never does here.
#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorSetInplaceOperator(operator: Option<&mut Operator>, _flags: u64) {
    update("TfLiteOperatorSetInplaceOperator", operator, |_| ());
}

//! The module's entry points. Each gives a number, or -1 with a message as the answer.

use std::cell::UnsafeCell;

use serde_json::Value as Json;
use tensorite::tfjs_backend::Backend;
use tensorite::tfjs_backend::message::dtype_of;
use tensorite::{Buffer, DType, Error, Result};

use crate::model::Runner;
use crate::ops;

#[derive(Default)]
struct Instance {
    backend: Backend,
    runner: Option<Runner>,
    /// Aligned for the numbers of a kernel's call.
    inbox: Vec<f64>,
    text: String,
    /// The address and length of the last answer.
    answer: [usize; 2],
}

struct OneAtATime(UnsafeCell<Option<Instance>>);

// SAFETY: JavaScript makes one call at a time, and no import calls back. A lock would stay shut after a trap.
unsafe impl Sync for OneAtATime {}

static INSTANCE: OneAtATime = OneAtATime(UnsafeCell::new(None));

fn enter(call: &mut dyn FnMut(&mut Instance) -> Result<usize>) -> f64 {
    // SAFETY: see `OneAtATime`.
    let instance = unsafe { &mut *INSTANCE.0.get() }.get_or_insert_default();
    call(instance).map(|number| number as f64).unwrap_or_else(|error| {
        instance.say(error.to_string());
        -1.0
    })
}

impl Instance {
    fn say(&mut self, text: String) {
        self.text = text;
        self.answer = [self.text.as_ptr().addr(), self.text.len()];
    }
}

/// The text in `len` bytes of the inbox, after `numbers` numbers.
fn text(inbox: &[f64], numbers: usize, len: usize) -> Result<&str> {
    str::from_utf8(&bytemuck::cast_slice(&inbox[numbers..])[..len]).map_err(Error::invalid)
}

/// Where the address and the length of each answer lie.
#[unsafe(no_mangle)]
pub extern "C" fn answer() -> f64 {
    enter(&mut |instance| Ok(instance.answer.as_ptr().addr()))
}

/// Makes room in the inbox, and gives its address.
#[unsafe(no_mangle)]
extern "C" fn inbox(bytes: usize) -> f64 {
    enter(&mut |instance| {
        tensorite::io::afford(bytes, 1)?;
        instance.inbox = vec![0.0; bytes.div_ceil(8)];
        Ok(instance.inbox.as_ptr().addr())
    })
}

/// Gives a handle to new bytes, and answers with them so that JavaScript can fill them and then [`seal`] them.
#[unsafe(no_mangle)]
extern "C" fn allocate(bytes: f64) -> f64 {
    enter(&mut |instance| {
        let buffer = Buffer::for_overwrite(DType::U8, bytes as usize)?;
        instance.answer = [buffer.as_ptr().addr(), buffer.len()];
        Ok(instance.backend.insert(buffer) as usize)
    })
}

/// Exchanges the handle of bytes for one of elements.
#[unsafe(no_mangle)]
extern "C" fn seal(handle: u32, dtype: usize) -> f64 {
    enter(&mut |Instance { backend, .. }| {
        let bytes = backend.get(handle)?;
        backend.free(handle);
        Ok(match dtype_of(dtype)? {
            dtype @ (DType::Bool | DType::String) => backend.write(dtype, bytes.as_bytes())?,
            dtype => backend.insert(bytes.reinterpret(dtype)?),
        } as usize)
    })
}

/// Answers with a buffer's bytes.
#[unsafe(no_mangle)]
extern "C" fn read(handle: u32) -> f64 {
    enter(&mut |instance| {
        let buffer = instance.backend.get(handle)?;
        instance.answer = [buffer.as_ptr().addr(), buffer.as_bytes().len()];
        Ok(0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn convert(handle: u32, dtype: usize) -> f64 {
    enter(&mut |instance| instance.backend.convert(handle, dtype_of(dtype)?).map(|()| 0))
}

#[unsafe(no_mangle)]
extern "C" fn release(handle: u32) -> f64 {
    enter(&mut |instance| {
        instance.backend.free(handle);
        Ok(0)
    })
}

/// Runs a kernel of the TF.js back end. The inbox holds `numbers` numbers, and then any attributes as JSON.
#[unsafe(no_mangle)]
extern "C" fn run(numbers: usize, attrs_len: usize) -> f64 {
    enter(&mut |Instance { backend, inbox, answer, .. }| {
        backend.run(&inbox[..numbers], Some(text(inbox, numbers, attrs_len)?).filter(|attrs| !attrs.is_empty()))?;
        *answer = [backend.reply().as_ptr().addr(), size_of_val(backend.reply())];
        Ok(backend.reply().len())
    })
}

/// All other calls, which take longer than their JSON does. The inbox holds a list of a name and arguments.
#[unsafe(no_mangle)]
extern "C" fn call(len: usize) -> f64 {
    enter(&mut |instance| {
        let Instance { backend, runner, inbox, .. } = instance;
        let call: Json = serde_json::from_str(text(inbox, 0, len)?).map_err(Error::invalid)?;
        let answer = match call[0].as_str().unwrap_or_default() {
            "dtypeNames" => DType::ALL.map(DType::name).as_slice().into(),
            "liveBytes" => tensorite::memory().bytes.into(),
            "findKernel" => backend.find_kernel(call[1].as_str().unwrap_or_default())?.into(),
            "opNames" => tensorite_dispatch::OPS.iter().map(|op| op.name).collect(),
            "callOp" => ops::call(backend, &call[1], &call[2], &call[3])?,
            "load" => runner.insert(Runner::load(backend, &call[1])?).describe(),
            name => runner.as_mut().ok_or_else(|| Error::invalid("there is no model"))?.call(backend, name, &call)?,
        };
        instance.say(answer.to_string());
        Ok(0)
    })
}

//! Drives a model's signatures for prefilling and decoding, which share one cache.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tensorite::{Buffer, DType, Error, ErrorKind, Interpreter, InterpreterOptions, Model, Result, Signature, Tensor};

/// A decoding step costs about as much as prefilling this many tokens.
const STEP_COST: usize = 10;
/// What an additive mask holds at the positions that it hides.
const HIDDEN: f32 = -1e30;

/// The models that make a token's embeddings, by the name of the main model's input for them.
pub const EMBEDDERS: [(&str, &str); 2] =
    [("embeddings", "tf_lite_embedder"), ("per_layer_embeddings", "tf_lite_per_layer_embedder")];

/// What an input of a signature is for.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    Tokens,
    Positions,
    Mask,
    /// The start, the end and again the end of the new tokens.
    Bounds,
    Embeddings(usize),
    Cache,
}

/// A signature that reads a fixed number of tokens.
struct Pass {
    name: String,
    width: usize,
    inputs: Vec<Input>,
    /// The tensor of each cache.
    caches: Vec<usize>,
}

pub struct Decoder {
    interpreter: Interpreter,
    embedders: [Option<Interpreter>; 2],
    /// The one that decodes, then those that prefill, narrowest first.
    passes: Vec<Pass>,
    /// The pass that holds the caches, and is selected.
    holder: usize,
    context: usize,
    /// Whether every cache has a place for each position. Otherwise no token can be taken back, nor padding read.
    is_positional: bool,
    /// The tokens that the caches stand for.
    seen: Vec<u32>,
}

impl Pass {
    fn new(signature: &Signature, caches: &[String]) -> Result<Pass> {
        let role = |name: &String| match &**name {
            "tokens" | "token_ids" => Ok(Input::Tokens),
            "input_pos" | "positions" => Ok(Input::Positions),
            "mask" | "attn_mask" => Ok(Input::Mask),
            "param_tensor" => Ok(Input::Bounds),
            _ => (EMBEDDERS.iter().position(|(input, _)| input == name).map(Input::Embeddings))
                .or_else(|| caches.contains(name).then_some(Input::Cache))
                .ok_or_else(|| Error::unsupported(format_args!("chat does not know what to give its input {name:?}"))),
        };
        let inputs = signature.input_names().iter().map(role).collect::<Result<Vec<_>>>()?;
        let positions = inputs.iter().position(|&input| input == Input::Positions);
        let width = positions.map_or(0, |position| signature.inputs()[position].shape.iter().product());
        if width == 0 || inputs.iter().filter(|input| matches!(input, Input::Cache)).count() != caches.len() {
            return Err(Error::unsupported("it lacks the input input_pos, or a cache that decode has"));
        }
        let caches = caches.iter().map(|name| Ok(signature.input(&**name)?.index)).collect::<Result<_>>()?;
        Ok(Pass { name: signature.name().into(), width, inputs, caches })
    }
}

/// The number of positions that the model has room for, and whether all its caches do.
fn context_of(decode: &Signature, pass: &Pass, stated: Option<usize>) -> Result<(usize, bool)> {
    let shapes = |wanted: fn(&Input) -> bool| {
        pass.inputs.iter().zip(decode.inputs()).filter(move |(input, _)| wanted(input)).map(|(_, info)| &info.shape)
    };
    let caches = || shapes(|input| matches!(input, Input::Cache));
    let masked = shapes(|input| *input == Input::Mask).find_map(|shape| shape.last().copied());
    // A model that makes its own mask keeps its caches as `[batch, positions, heads, size]`.
    match masked.or_else(|| caches().find_map(|shape| shape.get(1).copied())).or(stated) {
        Some(context @ 2..) => Ok((context, caches().all(|shape| shape.contains(&context)))),
        _ => Err(Error::unsupported("neither a mask, a cache nor the metadata gives the length of its context")),
    }
}

/// An interpreter that takes one token.
fn embedder(model: &Model) -> Result<Interpreter> {
    let takes_one =
        |signature: &&Signature| matches!(signature.inputs(), [input] if input.shape.iter().all(|&size| size == 1));
    let mut interpreter = Interpreter::new(model, InterpreterOptions::default().threads(1))?;
    interpreter.select_signature(model.signatures().iter().find(takes_one).map(Signature::name))?;
    interpreter.allocate().map(|()| interpreter)
}

/// Sets an input of integers to `values` and then zeros.
fn set_integers(interpreter: &mut Interpreter, input: usize, values: impl Iterator<Item = usize>) -> Result<()> {
    let view = interpreter.input_view(input)?;
    let values: Vec<_> =
        values.map(|value| value as i64).chain(std::iter::repeat(0)).take(view.buffer().len()).collect();
    let tensor = Tensor::from_buffer(Buffer::from_vec(values), view.shape())?.cast(view.dtype())?;
    interpreter.set_input(input, &tensor)
}

/// Lets each row see the positions up to its own.
fn fill_mask<T: Copy>(mask: &mut [T], context: usize, start: usize, [shown, hidden]: [T; 2]) {
    for (position, row) in (start..).zip(mask.chunks_mut(context)) {
        let (past, future) = row.split_at_mut(row.len().min(position + 1));
        past.fill(shown);
        future.fill(hidden);
    }
}

impl Decoder {
    /// Plans every signature that it will use. `stated` is the context's length according to the metadata.
    pub fn new(
        model: &Model,
        embedders: &[Option<Model>; 2],
        stated: Option<usize>,
        threads: usize,
    ) -> Result<Decoder> {
        let decode = model.signature("decode")?;
        let caches: Vec<_> =
            decode.input_names().iter().filter(|name| decode.output_names().contains(name)).cloned().collect();
        let prefills = model.signatures().iter().filter(|signature| signature.name().starts_with("prefill"));
        let pass = |signature: &Signature| {
            Pass::new(signature, &caches)
                .map_err(|error| error.within(format_args!("signature {:?}", signature.name())))
        };
        let mut passes = [decode].into_iter().chain(prefills).map(pass).collect::<Result<Vec<_>>>()?;
        let (context, is_positional) = context_of(decode, &passes[0], stated)?;
        if passes[0].width != 1 {
            return Err(Error::unsupported(format_args!(
                "decode takes {} tokens at a time, and not one",
                passes[0].width
            )));
        }
        passes.retain(|pass| pass.width <= context);
        passes.sort_by_key(|pass| pass.width);

        let mut interpreter = Interpreter::new(model, InterpreterOptions::default().threads(threads))?;
        for pass in &passes {
            interpreter.select_signature(Some(&pass.name))?;
            caches.iter().try_for_each(|name| interpreter.bind_in_place(&**name, &**name))?;
            pass.caches.iter().try_for_each(|&cache| interpreter.keep_on_device(cache))?;
            interpreter.allocate()?;
        }
        let [first, second] = embedders.each_ref().map(|model| model.as_ref().map(embedder).transpose());
        let (embedders, seen) = ([first?, second?], Vec::new());
        let mut decoder = Decoder { interpreter, embedders, passes, holder: 0, context, is_positional, seen };
        decoder.clear().map(|()| decoder)
    }

    pub fn context(&self) -> usize {
        self.context
    }

    pub fn canceller(&self) -> tensorite::Canceller {
        self.interpreter.canceller()
    }

    /// Starts again from new caches, which take memory only as they are written.
    fn clear(&mut self) -> Result<()> {
        let (interpreter, pass) = (&mut self.interpreter, &self.passes[self.holder]);
        self.seen.clear();
        interpreter.reset()?;
        interpreter.select_signature(Some(&pass.name))?;
        for position in (0..pass.inputs.len()).filter(|&position| pass.inputs[position] == Input::Cache) {
            let info = &interpreter.signature().inputs()[position];
            let mut blank = Buffer::untouched_zeros(info.dtype.unwrap_or(DType::F32), info.shape.iter().product())?;
            interpreter.swap_input(position, &mut blank)?;
        }
        Ok(())
    }

    fn hand_caches_to(&mut self, pass: usize) -> Result<()> {
        let (from, to) = (&self.passes[self.holder], &self.passes[pass]);
        let mut pairs = from.caches.iter().zip(&to.caches);
        pairs.try_for_each(|(&own, &other)| self.interpreter.exchange(own, &to.name, other))?;
        self.holder = pass;
        self.interpreter.select_signature(Some(&to.name))
    }

    /// Makes the caches stand for `tokens`, and gives how many of those had to be read.
    pub fn prefill(&mut self, tokens: &[u32], cancelled: &AtomicBool) -> Result<usize> {
        let shared = self.seen.iter().zip(tokens).take_while(|(a, b)| a == b).count();
        if shared < self.seen.len() && !self.is_positional {
            self.clear()?;
        }
        self.seen.truncate(shared);
        let read = tokens.len() - self.seen.len();
        while let left @ 1.. = tokens.len() - self.seen.len() {
            if cancelled.load(Relaxed) {
                return Err(Error::new(ErrorKind::Cancelled, "the reply was cancelled"));
            }
            let cost = |pass: &Pass| if pass.width == 1 { left * STEP_COST } else { pass.width.max(left) };
            let passes =
                self.passes.iter().enumerate().rev().filter(|(_, pass)| self.is_positional || pass.width <= left);
            let (index, Pass { width, .. }) = passes.min_by_key(|(_, pass)| cost(pass)).unwrap_or((0, &self.passes[0]));
            // Near the end of the context there is no room for padding, so some tokens are read again.
            let start = self.seen.len().min(self.context - width);
            self.run(index, start, &tokens[start..tokens.len().min(start + width)])?;
        }
        Ok(read)
    }

    /// Reads one more token, and gives the logits of the next. `None` if the context is full.
    pub fn decode(&mut self, token: u32) -> Result<Option<&[f32]>> {
        if self.seen.len() == self.context {
            return Ok(None);
        }
        self.run(0, self.seen.len(), &[token])?;
        self.interpreter.output_view("logits")?.as_slice().map(Some)
    }

    fn run(&mut self, pass: usize, start: usize, tokens: &[u32]) -> Result<()> {
        if pass != self.holder {
            self.hand_caches_to(pass)?;
        }
        let (interpreter, end) = (&mut self.interpreter, start + tokens.len());
        for (position, &input) in self.passes[pass].inputs.iter().enumerate() {
            match input {
                Input::Tokens => set_integers(interpreter, position, tokens.iter().map(|&token| token as usize))?,
                Input::Positions => set_integers(interpreter, position, start..)?,
                Input::Bounds => set_integers(interpreter, position, [start, end, end].into_iter())?,
                Input::Mask if interpreter.input_view(position)?.dtype() == DType::Bool => {
                    fill_mask(interpreter.input_bytes_mut(position)?, self.context, start, [1, 0]);
                }
                Input::Mask => fill_mask(interpreter.input_slice_mut(position)?, self.context, start, [0.0, HIDDEN]),
                Input::Embeddings(kind) => {
                    let missing = || Error::invalid(format_args!("the file has no {} model", EMBEDDERS[kind].1));
                    let (embedder, rows) =
                        (self.embedders[kind].as_mut().ok_or_else(missing)?, interpreter.input_bytes_mut(position)?);
                    embed(embedder, tokens, rows, self.passes[pass].width)?;
                }
                Input::Cache => {}
            }
        }
        interpreter.run()?;
        self.seen.truncate(start);
        self.seen.extend(tokens);
        Ok(())
    }
}

/// Fills the first of `width` rows with the tokens' embeddings.
fn embed(embedder: &mut Interpreter, tokens: &[u32], rows: &mut [u8], width: usize) -> Result<()> {
    let (len, mut rest) = (rows.len() / width, rows);
    for &token in tokens {
        set_integers(embedder, 0, [token as usize].into_iter())?;
        embedder.run()?;
        let embedding = embedder.output_view(0)?.buffer().as_bytes();
        if embedding.len() != len {
            return Err(Error::invalid(format_args!(
                "the embedder gives {} bytes a token, but the model takes {len}",
                embedding.len()
            )));
        }
        rest.split_off_mut(..len).unwrap_or_default().copy_from_slice(embedding);
    }
    Ok(())
}

//! Language models and their conversations.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jni::objects::{JLongArray, JString};
use tensorite_chat::{Canceller, ChatOptions, Conversation, LanguageModel};

use crate::boundary::{Handle, Result, longs, new_longs, text};

struct LockedConversation {
    chat: Mutex<Conversation>,
    canceller: Canceller,
}

fn enter(handle: &Handle) -> Result<MutexGuard<'_, Conversation>> {
    Ok(handle.get::<LockedConversation>()?.chat.lock().unwrap_or_else(PoisonError::into_inner))
}

natives! {
    fn loadLanguageModel(env, path: JString<'j>, device: JString<'j>) -> Handle {
        let device = Some(text(env, &device)?).filter(|name| !name.is_empty());
        let options = tensorite::LoadOptions::default().device_named(device.as_deref())?;
        Ok(Handle::new(LanguageModel::load_with(text(env, &path)?, &options)?))
    }

    fn tokenize(env, model: Handle, string: JString<'j>) -> JLongArray<'j> {
        let tokens = model.get::<LanguageModel>()?.tokenize(&text(env, &string)?)?;
        new_longs(env, &tokens.into_iter().map(i64::from).collect::<Vec<_>>())
    }

    fn detokenize(env, model: Handle, tokens: JLongArray<'j>) -> JString<'j> {
        let tokens: Vec<_> = longs(env, &tokens)?.into_iter().map(|token| token as u32).collect();
        Ok(env.new_string(model.get::<LanguageModel>()?.detokenize(&tokens))?)
    }

    fn newConversation(
        env,
        model: Handle,
        system: JString<'j>,
        counts: JLongArray<'j>,
        temperature: f32,
        top_p: f32,
        seed: JLongArray<'j>,
    ) -> Handle {
        let counts: Vec<_> = longs(env, &counts)?.into_iter().map(|count| usize::try_from(count).ok()).collect();
        let mut options = ChatOptions::default().threads(counts[2].unwrap_or(0));
        (options.max_tokens, options.top_k) = (counts[0], counts[1]);
        [options.temperature, options.top_p] = [temperature, top_p].map(|real| Some(real).filter(|it| !it.is_nan()));
        options.seed = longs(env, &seed)?.first().map(|&seed| seed as u64);
        options.system = (!system.is_null()).then(|| text(env, &system)).transpose()?;
        let chat = model.get::<LanguageModel>()?.conversation(options)?;
        Ok(Handle::new(LockedConversation { canceller: chat.canceller(), chat: Mutex::new(chat) }))
    }

    fn send(env, handle: Handle, message: JString<'j>) -> () {
        Ok(enter(&handle)?.send(&text(env, &message)?).map(std::mem::drop)?)
    }

    fn nextPiece(env, handle: Handle) -> JString<'j> {
        let piece = enter(&handle)?.reply().next().transpose()?;
        Ok(piece.map(|piece| env.new_string(piece)).transpose()?.unwrap_or_default())
    }

    fn figures(env, handle: Handle) -> JLongArray<'j> {
        let chat = enter(&handle)?;
        let it = chat.statistics();
        let counts = [chat.context(), it.prompt_tokens, it.reply_tokens].map(|count| count as i64);
        let rates = [it.prefill_tokens_per_second(), it.decode_tokens_per_second()].map(|rate| rate.to_bits() as i64);
        new_longs(env, &[&counts[..], &rates].concat())
    }

    fn finish(env, handle: Handle) -> JString<'j> {
        let finish = enter(&handle)?.statistics().finish;
        Ok(finish.map(|finish| env.new_string(finish.to_string())).transpose()?.unwrap_or_default())
    }

    fn resetConversation(_env, handle: Handle) -> () {
        enter(&handle).map(|mut chat| chat.reset())
    }

    fn cancelReply(_env, handle: Handle) -> () {
        handle.get::<LockedConversation>().map(|locked| locked.canceller.cancel())
    }
}

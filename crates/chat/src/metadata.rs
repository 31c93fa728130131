//! The fields that we read of a bundle's protocol buffers.

use prost::Message;
use tensorite::{Error, Result};

/// What a .litertlm file says about its use.
#[derive(Clone, PartialEq, Message)]
pub struct Metadata {
    #[prost(message, optional, tag = "1")]
    pub start: Option<Tokens>,
    #[prost(message, repeated, tag = "2")]
    pub stops: Vec<Tokens>,
    /// For files without a Jinja template.
    #[prost(message, optional, tag = "3")]
    pub roles: Option<Roles>,
    #[prost(message, optional, tag = "4")]
    pub sampling: Option<Sampling>,
    #[prost(int32, tag = "5")]
    pub most_tokens: i32,
    #[prost(string, tag = "7")]
    pub template: String,
    #[prost(message, optional, tag = "9")]
    pub suppressed: Option<Ids>,
}

/// Tokens by their ids, or else by their text.
#[derive(Clone, PartialEq, Message)]
pub struct Tokens {
    #[prost(message, optional, tag = "1")]
    pub ids: Option<Ids>,
    #[prost(string, tag = "2")]
    pub text: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Ids {
    #[prost(int32, repeated, tag = "1")]
    pub ids: Vec<i32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Roles {
    #[prost(message, optional, tag = "1")]
    pub user: Option<Affixes>,
    #[prost(message, optional, tag = "2")]
    pub model: Option<Affixes>,
    #[prost(message, optional, tag = "3")]
    pub system: Option<Affixes>,
}

/// What goes around a message.
#[derive(Clone, PartialEq, Message)]
pub struct Affixes {
    #[prost(string, tag = "1")]
    pub prefix: String,
    #[prost(string, tag = "2")]
    pub suffix: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Sampling {
    #[prost(int32, tag = "1")]
    pub kind: i32,
    #[prost(int32, tag = "2")]
    pub k: i32,
    #[prost(float, tag = "3")]
    pub p: f32,
    #[prost(float, tag = "4")]
    pub temperature: f32,
}

impl Sampling {
    pub const GREEDY: i32 = 3;
}

/// What MediaPipe's bundler writes.
#[derive(Clone, PartialEq, Message)]
struct TaskParameters {
    #[prost(int32, optional, tag = "4")]
    start_id: Option<i32>,
    #[prost(string, repeated, tag = "5")]
    stops: Vec<String>,
    #[prost(string, tag = "6")]
    start: String,
    #[prost(int32, repeated, tag = "7")]
    normalizations: Vec<i32>,
    /// Around the user's message, with the start of the model's turn in its suffix.
    #[prost(message, optional, tag = "8")]
    turn: Option<TaskAffixes>,
    #[prost(message, optional, tag = "17")]
    roles: Option<TaskRoles>,
}

#[derive(Clone, PartialEq, Message)]
struct TaskRoles {
    #[prost(message, optional, tag = "1")]
    user: Option<TaskAffixes>,
    #[prost(message, optional, tag = "2")]
    model: Option<TaskAffixes>,
    #[prost(message, optional, tag = "3")]
    system: Option<TaskAffixes>,
}

#[derive(Clone, PartialEq, Message)]
struct TaskAffixes {
    #[prost(string, tag = "2")]
    prefix: String,
    #[prost(string, tag = "3")]
    suffix: String,
}

impl Metadata {
    pub fn of_litertlm(bytes: &[u8]) -> Result<Metadata> {
        Metadata::decode(bytes).map_err(|cause| Error::invalid(format_args!("its metadata is damaged: {cause}")))
    }

    /// The metadata of a .task bundle, and whether its tokenizer spells bytes as GPT-2's does.
    pub fn of_task(bytes: &[u8]) -> Result<(Metadata, bool)> {
        const BYTES_AS_CHARACTERS: i32 = 1;
        let Some(task) = TaskParameters::decode(bytes).ok().filter(|task| !task.stops.is_empty()) else {
            return Ok((Metadata::of_litertlm(bytes)?, false));
        };
        let own =
            |affixes: Option<TaskAffixes>| affixes.map(|TaskAffixes { prefix, suffix }| Affixes { prefix, suffix });
        let roles = match task.roles {
            Some(roles) => Roles { user: own(roles.user), model: own(roles.model), system: own(roles.system) },
            None => {
                let ending = Affixes { prefix: String::new(), suffix: task.stops[0].clone() };
                Roles { model: task.turn.is_some().then_some(ending), user: own(task.turn), system: None }
            }
        };
        let metadata = Metadata {
            start: Some(Tokens { ids: task.start_id.map(|id| Ids { ids: vec![id] }), text: task.start }),
            stops: task.stops.into_iter().map(|text| Tokens { ids: None, text }).collect(),
            roles: Some(roles),
            ..Metadata::default()
        };
        Ok((metadata, task.normalizations.contains(&BYTES_AS_CHARACTERS)))
    }
}

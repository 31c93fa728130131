//! Writes a conversation as the text that the model was trained on.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Value, context};
use tensorite::{Error, ErrorKind, Result};

use crate::metadata::{Affixes, Metadata, Roles};

/// The work that a template gets for nothing, and for each byte of the conversation. It also pays for the text that it makes.
const FUEL: u64 = 1 << 20;
const FUEL_PER_BYTE: u64 = 256;
const MOST_SOURCE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    System,
    User,
    Assistant,
}

pub struct Message {
    pub role: Role,
    pub text: String,
}

pub enum Template {
    Jinja(Box<Environment<'static>>),
    Affixes(Roles),
}

/// All the text that a file puts around messages.
pub fn markup(metadata: &Metadata) -> String {
    let roles = metadata.roles.iter().flat_map(|roles| [&roles.user, &roles.model, &roles.system]).flatten();
    let tokens = metadata.start.iter().chain(&metadata.stops).map(|tokens| &tokens.text);
    let texts = roles.flat_map(|role| [&role.prefix, &role.suffix]).chain(tokens).chain([&metadata.template]);
    texts.flat_map(|text| [text, "\n"]).collect()
}

fn failed(error: minijinja::Error) -> Error {
    match error.kind() {
        minijinja::ErrorKind::OutOfFuel => {
            Error::new(ErrorKind::Limit, "the chat template is past the limit on its work")
        }
        _ => Error::invalid(format_args!("the chat template failed: {error}")),
    }
}

impl Template {
    /// `ends` are the texts of the first token of a sequence and of its last, which templates may write.
    pub fn new(metadata: &Metadata, [start, end]: [String; 2]) -> Result<Template> {
        if metadata.template.is_empty() {
            return Ok(Template::Affixes(metadata.roles.clone().unwrap_or_default()));
        } else if metadata.template.len() > MOST_SOURCE_BYTES {
            return Err(Error::new(
                ErrorKind::Limit,
                format_args!("the chat template is past the limit of {MOST_SOURCE_BYTES} bytes"),
            ));
        }
        // These are the settings and helpers that Hugging Face's templates are written for.
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(failed)?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| -> Result<Value, minijinja::Error> {
            Err(minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, message))
        });
        environment.add_global("bos_token", start);
        environment.add_global("eos_token", end);
        environment.set_recursion_limit(100);
        environment.add_template_owned("chat", metadata.template.clone()).map_err(failed)?;
        Ok(Template::Jinja(Box::new(environment)))
    }

    /// The messages, and the start of the model's next turn.
    pub fn render(&self, messages: &[Message]) -> Result<String> {
        match self {
            Template::Affixes(roles) => Ok(with_affixes(roles, messages)),
            Template::Jinja(environment) => {
                let describe = |Message { role, text }: &Message| {
                    context! { role => ["system", "user", "assistant"][*role as usize], content => text.as_str() }
                };
                let (mut environment, bytes) =
                    (environment.clone(), messages.iter().map(|it| it.text.len() as u64 + 16).sum::<u64>());
                environment.set_fuel(Some(FUEL + FUEL_PER_BYTE * bytes));
                let values = context! { messages => messages.iter().map(describe).collect::<Value>(), add_generation_prompt => true };
                environment.get_template("chat").and_then(|template| template.render(values)).map_err(failed)
            }
        }
    }
}

fn with_affixes(roles: &Roles, messages: &[Message]) -> String {
    let (mut text, mut preamble, none) = (String::new(), String::new(), Affixes::default());
    for message in messages {
        let affixes = match message.role {
            Role::System => roles.system.as_ref(),
            Role::User => Some(roles.user.as_ref().unwrap_or(&none)),
            Role::Assistant => Some(roles.model.as_ref().unwrap_or(&none)),
        };
        match affixes {
            Some(Affixes { prefix, suffix }) => {
                text.extend([prefix, &std::mem::take(&mut preamble), &message.text, suffix].map(|part| &**part))
            }
            // A model with no such role reads its instructions at the start of the first message.
            None => preamble = format!("{}\n\n", message.text),
        }
    }
    text + &roles.model.as_ref().unwrap_or(&none).prefix
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(source: &str) -> Result<String> {
        let metadata = Metadata { template: source.into(), ..Metadata::default() };
        Template::new(&metadata, ["<s>".into(), "</s>".into()])?
            .render(&[Message { role: Role::User, text: " Hi ".into() }])
    }

    #[test]
    fn templates_have_pythons_methods_and_trimmed_blocks() {
        let source = "{{ bos_token }}{% for m in messages %}\n  {% if m.role.startswith('u') %}\n{{ m['content'].strip() | tojson }}\
            {% endif %}{% endfor %}{{ eos_token }}";
        assert_eq!(render(source).unwrap(), "<s>\"Hi\"</s>");
        assert!(
            render("{{ raise_exception('roles must alternate') }}").unwrap_err().to_string().contains("must alternate")
        );
    }

    #[test]
    fn a_template_cannot_work_or_grow_without_bound() {
        let repeated =
            |body: &str| format!("{{% set n = namespace(s='ab') %}}{{% for _ in range(9999) %}}{body}{{% endfor %}}");
        let sources = [
            repeated("{% for _ in range(9999) %}{% for _ in range(9999) %}{% endfor %}{% endfor %}"),
            repeated("{% set n.s = n.s ~ n.s %}"),
            repeated("{% set n.s = n.s + n.s %}"),
            repeated("{% set n.s = n.s.replace('a', 'aaa') %}"),
            repeated("{% set s %}{{ n.s }}{{ n.s }}{% endset %}{% set n.s = s %}"),
            "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}".into(),
        ];
        for source in sources {
            assert!(render(&source).is_err(), "{source}");
        }
    }
}

'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { loadLanguageModel } = require('..');

const models = path.join(__dirname, '../../../crates/chat/tests/models');
const model = loadLanguageModel(path.join(models, 'tiny.litertlm'));
const greedy = { temperature: 0, maxTokens: 8 };

async function read(reply) {
  let text = '';
  for await (const piece of reply) text += piece;
  return text;
}

test('texts get the tokens of Hugging Face', () => {
  for (const [text, tokens] of Object.entries(require(path.join(models, 'tiny.json')).texts)) {
    assert.deepEqual(model.tokenize(text), tokens);
    assert.equal(model.detokenize(tokens), text);
  }
});

test('a reply streams, and a reset starts again', async () => {
  const chat = model.conversation(greedy);
  const first = await read(chat.send('Hello'));
  assert.deepEqual([chat.statistics.replyTokens, chat.statistics.finish, chat.context], [8, 'max_tokens', 128]);
  assert.notEqual(await read(chat.send('Hello')), first);
  chat.reset();
  assert.equal(await read(chat.send('Hello')), first);
  chat.dispose();
  await assert.rejects(read(chat.send('Hello')), /disposed/);
});

test('a signal or a later message ends a reply', async () => {
  const [chat, controller] = [model.conversation(greedy), new AbortController()];
  const aborted = chat.send('Hello', { signal: controller.signal });
  await aborted.next();
  controller.abort();
  await assert.rejects(aborted.next(), { name: 'AbortError' });

  const [earlier, later] = [chat.send('Go'), chat.send('on')];
  await earlier.next();
  await later.next();
  assert.equal(await read(earlier), '');
  await read(later);
  assert.equal(chat.statistics.replyTokens, 8);
});

test('mistakes are named', async () => {
  assert.throws(() => loadLanguageModel('missing.litertlm'), /missing\.litertlm/);
  assert.throws(() => model.conversation({ max_tokens: 1 }), /maxTokens/);
  assert.throws(() => model.conversation({ topK: -1 }), /topK/);
  assert.throws(() => model.conversation({ topP: 2 }), /top-p/);
  await assert.rejects(read(model.conversation().send('7 '.repeat(99))), /context holds 128/);
});

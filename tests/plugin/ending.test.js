import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { deliver } = await source('lib/plugin/features/connection/ending.ts');
const { Route } = await source('lib/plugin/features/connection/route.ts');

/** Reads these pieces of a response that has not ended, then aborts as dsh does. Says if the request was cut at once. */
async function isCutAfter(pieces) {
  const body = new ReadableStream({
    start(controller) {
      for (const piece of pieces) controller.enqueue(Buffer.from(piece));
    },
  });
  let isCut = false;
  const transfer = {
    ended: new Promise(() => {}),
    abort() {
      isCut = true;
    },
  };
  const controller = new AbortController();
  const settings = { route: new Route('host'), signal: controller.signal, keepsSocket: true };
  const reader = deliver(new Response(body), transfer, settings).body.getReader();
  for (const piece of pieces) assert.equal(String((await reader.read()).value), piece);
  controller.abort('stopped');
  await assert.rejects(reader.read(), (reason) => reason === 'stopped');
  return isCut;
}

test('the last event of either protocol spares the socket, wherever the network splits it', async () => {
  for (const text of [
    'data: {}\n\ndata: [DONE]\n\n',
    'data:[DONE]\r\n\r\ndata: {"cost":1}\r\n\r\n',
    'event: message_stop\ndata: {}\n\n',
    'data: {"type":"message_stop"}\n\n',
  ]) {
    for (let at = 1; at < text.length; at++) assert.equal(await isCutAfter([text.slice(0, at), text.slice(at)]), false);
  }
});

test('any earlier abort cuts the request at once, even if the model has written the words of a last event', async () => {
  const text = `data: ${JSON.stringify({ text: '\ndata: [DONE]\n\nevent: message_stop\n' })}\n\n`;
  for (let at = 1; at < text.length; at++) assert.equal(await isCutAfter([text.slice(0, at), text.slice(at)]), true);
});

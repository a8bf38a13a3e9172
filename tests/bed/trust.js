// What the tests of hints, trust and status share.
import { until } from '../support/waiting.js';
import { call } from './index.js';

export const slipstream = async (session, line) => (await session.command(`/slipstream ${line}`)).text;

/** 2 if two calls of the tool overlap, 1 if they do not. */
export async function mostAtOnce(session, server, name) {
  server.forget();
  await session.turn([[call(name, { key: 'a' }), call(name, { key: 'b' })]]);
  return server.mostAtOnce();
}

/** The lab's tool that tells dsh to list the tools again. */
export const ANNOUNCE = { name: 'announce_change', inputSchema: { type: 'object' } };

/** Gives the lab server `s` other tools, and waits until dsh has them. */
export async function relist(dsh, session, server, tools) {
  const description = String(Math.random());
  server.setTools([...tools, { ...ANNOUNCE, description }]);
  await session.turn([call('mcp__s__announce_change')]);
  await until(
    async () => description === (await dsh.inHost(({ ctx }) => ctx.tools.get('mcp__s__announce_change')?.description)),
  );
}

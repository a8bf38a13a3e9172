// Made-up habits of kinds that the recorded traces lack. Each gives its tools, and a session built from random numbers.
import { call, step, user } from './library.js';

const string = { type: 'string' };
const integer = { type: 'integer' };
const tool = (name, properties = {}, required = Object.keys(properties)) => ({
  name,
  parameters: { properties, required },
  prefetch: true,
});

export const HABITS = {
  'takes a URL from markdown': {
    tools: [tool('search', { query: string }), tool('fetch', { url: string })],
    sessionOf(number) {
      const urls = [1, 2, 3].map(() => `https://example.org/p/${number()}?v=${number()}`);
      const result = urls.map((url) => `- [A page](${url}): about things.`).join('\n');
      return [
        user('Look it up'),
        step(call('search', { query: `q${number()}` }, result)),
        step(call('fetch', { url: urls[0] })),
      ];
    },
  },
  'takes the arguments from the parts of a link': {
    tools: [tool('get_issue', { owner: string, repo: string, issue: integer })],
    sessionOf(number) {
      const args = { owner: `team${number()}`, repo: `app${number()}`, issue: number() };
      return [
        user(`See https://example.org/${args.owner}/${args.repo}/issues/${args.issue}`),
        step(call('get_issue', args)),
      ];
    },
  },
  'picks the item that the user named, wherever it is in the list': {
    tools: [tool('list'), tool('open', { sku: string })],
    sessionOf(number) {
      const names = ['Walnut Desk', 'Floor Lamp', 'Wool Rug', 'Oak Shelf', '红色沙发'];
      const items = names.map((title) => ({ title, sku: `S${number()}` }));
      const wanted = items[number() % items.length];
      return [
        user(`How big is the ${wanted.title.toLowerCase()}?`),
        step(call('list', {}, items)),
        step(call('open', { sku: wanted.sku })),
      ];
    },
  },
  'finds a value in Chinese text, which has no spaces': {
    tools: [tool('track', { parcel: string })],
    sessionOf(number) {
      const parcel = `SF${number()}${number()}`;
      return [user(`请帮我查一下快递${parcel}到哪里了`), step(call('track', { parcel }))];
    },
  },
  'keeps the fields of one object together': {
    tools: [tool('pods'), tool('logs', { namespace: string, pod: string })],
    sessionOf(number) {
      const pods = [1, 2, 3].map(() => ({ namespace: `ns-${number()}`, pod: `web-${number()}` }));
      return [user('Check them'), step(call('pods', {}, pods)), ...pods.map((pod) => step(call('logs', pod)))];
    },
  },
  'learns enums, booleans, one-item lists and which optional arguments are left out': {
    tools: [
      tool(
        'show',
        {
          ids: { type: 'array', items: string },
          format: { type: 'string', enum: ['short', 'full'] },
          raw: { type: 'boolean' },
          page: integer,
          language: string,
        },
        ['ids'],
      ),
    ],
    sessionOf(number) {
      const id = `T-${number()}`;
      return [user(`Show ${id}`), step(call('show', { ids: [id], format: 'full', raw: false }))];
    },
  },
};

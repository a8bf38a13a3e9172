/**
 * Collects a response's text and reasoning, so that what is stored can differ from what was streamed.
 * The deltas pass straight on, since dsh takes no more of them after a cancel and held text would be lost.
 * Only stray closing tags are held back.
 */
import { firstTag, mayBeOnlyClosers, mayHoldMarkup } from '../../../rules/repairs/leaked-markup.ts';
import type { BlockEnd, Chunk } from '../../host/types.ts';

type Channel = 'text' | 'reasoning';

export interface Passage {
  index: number;
  channel: Channel;
  /** What will be stored. It may be replaced until the passages are released. */
  text: string;
}

interface Draft extends Passage {
  /** The last characters, in which a tag may have begun. */
  lastCharacters: string;
  hasTags: boolean;
  /** The closers so far, and the part of them that has not been passed on. */
  closers: string;
  unsent: string;
  heldEnd?: BlockEnd;
}

export interface Passages {
  delta(index: number, channel: Channel, text: string): Chunk[] | undefined;
  end(chunk: BlockEnd, channel: Channel): Chunk[] | undefined;
  all(): Passage[];
  /** The chunks that were held back, with each passage's text as it is now. */
  release(): Chunk[];
}

/** `mayRewriteText` is for a response whose text may change even if it holds no markup. */
export function collectPassages(watchesMarkup: boolean, mayRewriteText: boolean): Passages {
  const drafts = new Map<number, Draft>();

  const draftAt = (index: number, channel: Channel): Draft => {
    let draft = drafts.get(index);
    if (!draft) {
      draft = { index, channel, text: '', lastCharacters: '', hasTags: false, closers: '', unsent: '' };
      drafts.set(index, draft);
    }
    return draft;
  };

  const send = (draft: Draft, text: string): Chunk[] =>
    text ? [{ type: `${draft.channel}-delta`, index: draft.index, text }] : [];

  const takeUnsent = (draft: Draft): string => {
    const { unsent } = draft;
    draft.closers = draft.unsent = '';
    return unsent;
  };

  const holdClosers = (draft: Draft, text: string): Chunk[] | undefined => {
    if (draft.closers) {
      draft.closers += text;
      draft.unsent += text;
      return mayBeOnlyClosers(draft.closers) ? [] : send(draft, takeUnsent(draft));
    }
    if (draft.hasTags || !(draft.lastCharacters || text.includes('<'))) return undefined;
    const recent = draft.lastCharacters + text;
    draft.lastCharacters = /<\/? ?$/.exec(recent.slice(-3))?.[0] ?? '';
    const tag = firstTag(recent);
    draft.hasTags = !!tag;
    if (!tag?.isCloser || !mayBeOnlyClosers(recent.slice(tag.index))) return undefined;
    draft.closers = recent.slice(tag.index);
    draft.unsent = draft.closers.slice(-text.length);
    return send(draft, text.slice(0, -draft.unsent.length));
  };

  return {
    all: () => [...drafts.values()],
    delta(index, channel, text) {
      const draft = draftAt(index, channel);
      draft.text += text;
      return watchesMarkup && channel === 'text' ? holdClosers(draft, text) : undefined;
    },
    end(chunk, channel) {
      const draft = draftAt(chunk.index, channel);
      // An adapter may send some text, or all of it, only here.
      draft.text = chunk.block.text ?? draft.text;
      const hasMarkup = watchesMarkup && (!!draft.unsent || mayHoldMarkup(draft.text));
      if (!hasMarkup && !(mayRewriteText && channel === 'text')) return undefined;
      draft.heldEnd = chunk;
      return [];
    },
    release: () =>
      [...drafts.values()].flatMap((draft) => {
        const { heldEnd, text } = draft;
        draft.heldEnd = undefined;
        const unsent = takeUnsent(draft);
        const deltas = text.endsWith(unsent) ? send(draft, unsent) : [];
        return heldEnd ? [...deltas, { ...heldEnd, block: { ...heldEnd.block, text } }] : deltas;
      }),
  };
}

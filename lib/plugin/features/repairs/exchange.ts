/**
 * Follows the HTTP response behind one model request, for what dsh's adapters do not pass on: the status, an error
 * inside the stream, a finish reason with no end marker after it, and two calls with one id.
 * It parses only the starts of calls and the last bytes.
 */
import { createIdSplitter, type Ending, readEnding } from '../../../rules/repairs/frames.ts';

const TAIL_BYTES = 16_384;
const [NEWLINE, COLON] = Buffer.from('\n:');
/** Only the event that starts a call has this key. */
const NAME_KEY = Buffer.from('name"');

export interface Exchange {
  /** Undefined if the adapter does not use `fetch`, or got no response. */
  status?: number;
  /** Whether we supplied the end marker. */
  wasCompleted: boolean;
  /** The response to hand to the adapter. */
  follow(response: Response): Response;
  ending(): Ending;
  /** Ends the stream as if the server had closed it. Undefined while there is no stream to end. */
  hangUp?(): void;
}

export function createExchange(): Exchange {
  // When `newer` is full it becomes `older`, so between them they always hold the last bytes.
  let older: Uint8Array[] = [];
  let newer: Uint8Array[] = [];
  let newerBytes = 0;

  const keep = (bytes: Uint8Array) => {
    // Keep-alive comments would push the last real event out.
    if (bytes[0] === COLON && newer.at(-1)?.at(-1) === NEWLINE && /^(:.*[\r\n]+)+$/.test(Buffer.from(bytes).toString()))
      return;
    if (newerBytes > TAIL_BYTES) [older, newer, newerBytes] = [newer, [], 0];
    newer.push(bytes);
    newerBytes += bytes.length;
  };

  const splitIds = createIdSplitter();
  const withSplitIds = (piece: Uint8Array): Uint8Array => {
    const bytes = Buffer.from(piece.buffer, piece.byteOffset, piece.length);
    if (!bytes.includes(NAME_KEY)) return piece;
    // Only whole lines are decoded, since the piece may begin or end in the middle of a character.
    const [start, end] = [bytes.indexOf('data:'), bytes.lastIndexOf('\n')];
    if (start < 0 || end < start) return piece;
    const events = bytes.toString('utf8', start, end);
    const split = splitIds(events);
    return split === events
      ? piece
      : Buffer.concat([bytes.subarray(0, start), Buffer.from(split), bytes.subarray(end)]);
  };

  const relay = (body: ReadableStream<Uint8Array>) => {
    const reader = body.getReader();
    exchange.hangUp = () => void reader.cancel().catch(() => {});
    /** Whether the response was whole but for its end marker, and has now been given one. */
    const complete = (controller: ReadableStreamDefaultController<Uint8Array>) => {
      const { missingEvent, error } = exchange.ending();
      if (!missingEvent) return false;
      exchange.wasCompleted = !error;
      controller.enqueue(Buffer.from(`\n\n${missingEvent}`));
      return true;
    };
    const pull = (controller: ReadableStreamDefaultController<Uint8Array>) =>
      reader.read().then(
        ({ value }) => {
          if (!value) {
            complete(controller);
            return controller.close();
          }
          keep(value);
          controller.enqueue(withSplitIds(value));
        },
        (error) => (complete(controller) ? controller.close() : controller.error(error)),
      );
    return new ReadableStream<Uint8Array>({ pull, cancel: (reason) => reader.cancel(reason) }, { highWaterMark: 0 });
  };

  const exchange: Exchange = {
    wasCompleted: false,
    ending: () =>
      readEnding(
        Buffer.concat([...older, ...newer])
          .subarray(-TAIL_BYTES)
          .toString(),
      ),
    follow(response) {
      exchange.status = response.status;
      const isStream = response.status === 200 && !/json|eventstream/.test(response.headers.get('content-type') ?? '');
      return isStream && response.body ? new Response(relay(response.body), response) : response;
    },
  };
  return exchange;
}

/** The states of one early call, and the changes between them. */
import type { Definition, Exec, ToolResult, Verdict } from '../host/types.ts';
import type { Run } from './steps.ts';

/** `pending` waits for room or for policy. `void` never reached its tool or was dropped, so the loop makes its own call. */
type State =
  | { kind: 'pending' }
  | { kind: 'running'; exec: Exec; run: Run }
  | { kind: 'finished'; exec: Exec; run: Run; result: ToolResult }
  | { kind: 'void' };

export function createLifecycle(callId: string, definition: Definition) {
  const controller = new AbortController();
  const verdict = deferred<Verdict | undefined>();
  const result = deferred<ToolResult | undefined>();
  let state: State = { kind: 'pending' };
  const isSettled = () => state.kind === 'finished' || state.kind === 'void';
  const settle = (next: State) => {
    if (isSettled()) return;
    state = next;
    verdict.resolve(undefined);
    result.resolve(next.kind === 'finished' ? next.result : undefined);
  };
  return {
    callId,
    definition,
    signal: controller.signal,
    verdict: verdict.promise,
    result: result.promise,
    state: () => state,
    isSettled,
    judge: verdict.resolve,
    reachBody(exec: Exec, run: Run) {
      if (state.kind === 'pending') state = { kind: 'running', exec, run };
    },
    /** A result that the body did not produce is a refusal of our way of calling, which the model must never see. */
    finish(outcome: ToolResult) {
      settle(state.kind === 'running' ? { ...state, kind: 'finished', result: outcome } : { kind: 'void' });
    },
    abandon() {
      if (!isSettled()) controller.abort();
      settle({ kind: 'void' });
    },
  };
}

export type Lifecycle = ReturnType<typeof createLifecycle>;

/** `Promise.withResolvers`, which Node 20 lacks. */
function deferred<Value>() {
  let resolve!: (value: Value) => void;
  const promise = new Promise<Value>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/**
 * Wraps the body of a tool for one call. Unlike a `tools/execute` listener, this runs inside every other plugin's
 * wrappers, and only if dsh really lets the call reach the tool.
 */
import type { Change } from '../host/definitions.ts';
import type { Definition, Exec } from '../host/types.ts';
import type { Step } from './steps.ts';

type BodyWrapper = (body: () => Promise<unknown>) => Promise<unknown>;

const wrappers = new WeakMap<Exec, BodyWrapper>();

const WRAPPED_BODY: Change<'execute'> = {
  key: 'execute',
  replace: (original, definition) => (args, exec) => {
    const body = async () => original.call(definition, args, exec);
    return wrappers.get(exec)?.(body) ?? body();
  },
};

/** False if the definition is frozen, and so its calls cannot be wrapped. */
export function prepareBody(step: Step, definition: Definition): boolean {
  return !!step.change(definition, WRAPPED_BODY);
}

/** Needs `prepareBody` first. A wrapper that is added later runs inside this one. */
export function aroundBody(exec: Exec, wrapper: BodyWrapper): void {
  const outer = wrappers.get(exec);
  wrappers.set(exec, outer ? (body) => outer(() => wrapper(body)) : wrapper);
}

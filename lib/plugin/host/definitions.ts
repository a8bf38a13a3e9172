/**
 * Changes one field of a live tool definition for a while. Registering a changed copy instead would defeat `restrict`.
 * Features use `step.change`, which undoes the change when the step or the plugin ends.
 */
import type { Definition } from './types.ts';

/** Create each change once: agents share definitions, and holders of the same change share one replacement. */
export interface Change<Key extends keyof Definition> {
  key: Key;
  replace(original: Definition[Key], definition: Definition): Definition[Key];
}

interface Applied {
  holders: Set<object>;
  original: unknown;
  restore(): void;
}

const applied = new WeakMap<Definition, Map<keyof Definition, Applied>>();

/** Returns the function that lets go, which may be called twice, or undefined if the definition is frozen. */
export function holdChange<Key extends keyof Definition>(definition: Definition, change: Change<Key>) {
  const fields = applied.get(definition) ?? new Map<keyof Definition, Applied>();
  const field = fields.get(change.key) ?? apply(definition, change);
  if (!field) return undefined;
  applied.set(definition, fields.set(change.key, field));
  const release = (): void => {
    if (!field.holders.delete(release) || field.holders.size) return;
    fields.delete(change.key);
    field.restore();
  };
  field.holders.add(release);
  return release;
}

/** Whether dsh would overlap this call without us. */
export function isParallelInStock(definition: Definition | undefined, args: unknown): boolean {
  const ours = definition && applied.get(definition)?.get('isConcurrencySafe');
  const classifier = (ours ? ours.original : definition?.isConcurrencySafe) as Definition['isConcurrencySafe'];
  try {
    return classifier?.call(definition, args) === true;
  } catch {
    return false;
  }
}

function apply<Key extends keyof Definition>(definition: Definition, { key, replace }: Change<Key>) {
  const before = Object.getOwnPropertyDescriptor(definition, key);
  const original = definition[key];
  const value = replace(original, definition);
  const property = { value, configurable: true, writable: true, enumerable: true };
  if (!Reflect.defineProperty(definition, key, property)) return undefined;
  const restore = () => {
    // Another plugin has replaced the field since, and may still call our replacement.
    if (definition[key] !== value) return;
    if (before) Reflect.defineProperty(definition, key, before);
    else Reflect.deleteProperty(definition, key);
  };
  return { holders: new Set<object>(), original, restore };
}

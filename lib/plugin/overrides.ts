/** Temporary changes to live tool definitions, which agents share. A registered copy would defeat `restrict`. */
import type { Definition } from './host.ts';

/** Returns the function that undoes it, or undefined if the definition cannot be changed. */
export type Override = (definition: Definition) => (() => void) | undefined;

/** Replaces one field for as long as anyone holds it replaced. */
export function createOverride<Key extends keyof Definition>(
  key: Key,
  replace: (original: Definition[Key], definition: Definition) => Definition[Key],
): Override {
  const held = new WeakMap<Definition, { holders: number; restore(): void }>();
  return (definition) => {
    const entry = held.get(definition) ?? apply(definition);
    if (!entry) return undefined;
    held.set(definition, entry);
    entry.holders++;
    return () => {
      if (--entry.holders > 0) return;
      held.delete(definition);
      entry.restore();
    };
  };

  function apply(definition: Definition) {
    const before = Object.getOwnPropertyDescriptor(definition, key);
    const value = replace(definition[key], definition);
    const property = { value, configurable: true, writable: true, enumerable: true };
    if (!Reflect.defineProperty(definition, key, property)) return undefined;
    const restore = () => {
      // Another plugin has replaced it since, and may still call ours.
      if (definition[key] !== value) return;
      if (before) Reflect.defineProperty(definition, key, before);
      else Reflect.deleteProperty(definition, key);
    };
    return { holders: 0, restore };
  }
}

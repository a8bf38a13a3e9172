/** Finds a setting in the text of dsh's YAML files. It knows only the plain spellings, so use it only for hints. */

export function withoutComments(yaml: string): string {
  return yaml.replace(/(^|\s)#.*/g, '$1');
}

/** The text of each entry with this id, from the id to the next entry's. */
export function rowsIn(patch: string, id: string): string[] {
  const rows = withoutComments(patch).split(/\bid['"]?\s*:\s*['"]?/);
  return rows.slice(1).filter((row) => /^[\w-]+/.exec(row)?.[0] === id);
}

/** The one word that follows `key`. */
export function valueIn(yaml: string, key: string): string | undefined {
  return new RegExp(`\\b${key}['"]?\\s*:\\s*['"]?([\\w-]+)`).exec(yaml)?.[1];
}

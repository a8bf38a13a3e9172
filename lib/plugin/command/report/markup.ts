/** Builds HTML in which every value is text, unless it was itself built here. */

export interface Markup {
  source: string;
}

type Value = string | number | Markup | readonly Markup[];

export function html(parts: TemplateStringsArray, ...values: Value[]): Markup {
  return { source: String.raw({ raw: parts }, ...values.map(sourceOf)) };
}

function sourceOf(value: Value): string {
  if (typeof value !== 'object') return String(value).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return 'source' in value ? value.source : value.map(sourceOf).join('');
}

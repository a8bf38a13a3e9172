/** Writes calls as a DeepSeek model would. `marker` is what stands between `<` and a tag's name. */
export function toDsml(calls, { marker = '｜DSML｜', wrapper = 'tool_calls', gap = '\n' } = {}) {
  const element = (name, attributes, body) => `<${marker}${name}${attributes}>${body}</${marker}${name}>`;
  const lines = (parts) => gap + parts.join(gap) + gap;
  const parameter = ([name, value]) => {
    const isString = typeof value === 'string';
    return element('parameter', ` name="${name}" string="${isString}"`, isString ? value : JSON.stringify(value));
  };
  const invokes = calls.map(({ name, args }) =>
    element('invoke', ` name="${name}"`, lines(Object.entries(args).map(parameter))),
  );
  return wrapper ? element(wrapper, '', lines(invokes)) : invokes.join(gap);
}

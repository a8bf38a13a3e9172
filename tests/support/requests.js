// Reads the requests that the scripted model recorded.

/** What a provider's cache needs to stay the same: the tools and the system prompt. */
export const prefixOf = ({ body }) => JSON.stringify([body.tools, body.messages[0]]);
export const mcpNames = ({ body }) =>
  body.tools.map((tool) => tool.function.name).filter((name) => name.startsWith('mcp__'));
export const gateText = ({ body }) =>
  body.tools.find((tool) => tool.function.name === 'tool_gate')?.function.description;

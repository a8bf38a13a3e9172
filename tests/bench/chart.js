// Draws benchmark rows as an SVG bar chart: the plugin's time as a share of stock's.
const [WIDTH, LEFT, BAR, ROW, TOP] = [820, 20, 560, 62, 56];

export function chart(rows) {
  const text = (x, y, words, more = '') => `<text x="${x}" y="${y}" ${more}>${words}</text>`;
  const seconds = (ms) => `${(ms / 1000).toFixed(ms < 1e5 ? 2 : 0)} s`;
  const bar = (y, share, colour, label) =>
    `<rect x="${LEFT}" y="${y}" width="${(BAR * share).toFixed(1)}" height="14" rx="2" fill="${colour}"/>${text(Math.round(LEFT + BAR * share + 8), y + 12, label, 'font-size="12"')}`;
  const groups = rows.flatMap(({ workload, stock, plugin, ratio }, index) => {
    const y = TOP + index * ROW;
    return [
      text(LEFT, y, workload),
      bar(y + 7, 1, '#afb8c1', `stock dsh ${seconds(stock)}`),
      bar(y + 24, plugin / stock, '#0969da', `slipstream ${seconds(plugin)}, ${ratio}x`),
    ];
  });
  const height = TOP + rows.length * ROW - 6;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" font-family="system-ui, sans-serif" font-size="14" fill="#1f2328">`,
    '<title>Time taken by stock dsh and with dsh-slipstream</title>',
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(LEFT, 26, 'Real dsh, scripted model. Shorter is better.', 'font-weight="600"'),
    ...groups,
    '</svg>\n',
  ].join('\n');
}
